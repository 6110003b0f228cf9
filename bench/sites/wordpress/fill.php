<?php
// Publishes the posts on standard input. They are the true pages.
$_SERVER['HTTP_HOST'] = '127.0.0.1:' . getenv('PORT');
require 'www/wp-load.php';
require_once ABSPATH . 'wp-admin/includes/taxonomy.php';

wp_set_current_user(1);
foreach ([1, 2, 3] as $sample) {
    wp_delete_post($sample, true);
}
foreach (json_decode(file_get_contents('php://stdin')) as $entry) {
    $author = username_exists($entry->author)
        ?: wp_insert_user(['user_login' => $entry->author, 'user_pass' => wp_generate_password()]);
    $id = wp_insert_post(wp_slash([
        'post_name' => $entry->slug,
        'post_title' => $entry->title,
        'post_content' => $entry->html,
        'post_date' => $entry->date,
        'post_author' => $author,
        'post_category' => [wp_create_category($entry->category)],
        'tags_input' => $entry->tags,
        'post_status' => 'publish',
    ]));
    foreach ($entry->comments as $number => $text) {
        wp_insert_comment(wp_slash([
            'comment_post_ID' => $id,
            'comment_author' => "reader$number",
            'comment_content' => esc_html($text),
            'comment_date' => date('Y-m-d H:i:s', strtotime($entry->date) + DAY_IN_SECONDS * ($number + 1)),
        ]));
    }
    file_put_contents('truth.txt', wp_make_link_relative(get_permalink($id)) . "\n", FILE_APPEND);
}
flush_rewrite_rules(false);
