"""Each article is a topic, and each of its paragraphs a post. Every page of a topic is a true page."""

import math
import random

from articles import articles, write_truth
from django.contrib.auth.models import AnonymousUser, User
from django.urls import reverse
from machina.apps.forum.models import Forum
from machina.apps.forum_conversation.models import Post, Topic
from machina.apps.forum_permission.shortcuts import assign_perm
from machina.conf.settings import TOPIC_POSTS_NUMBER_PER_PAGE

chance = random.Random(1)
users = [User.objects.create_user(f"user{number}") for number in range(1, 31)]
for permission in ("can_see_forum", "can_read_forum"):
    assign_perm(permission, AnonymousUser())

category = Forum.objects.create(name="Perl", type=Forum.FORUM_CAT)
for name in ("Questions", "Guides", "Announcements"):
    Forum.objects.create(name=name, type=Forum.FORUM_POST, parent=category)

truth = []
for article in articles(70):
    forum = Forum.objects.get(name=chance.choice(["Questions"] * 3 + ["Guides"] * 2 + ["Announcements"]))
    texts = article.paragraphs[: chance.choice([1, 2, 4, 8, 12, 25, 40])]
    posters = chance.choices(users, k=len(texts))
    topic = Topic.objects.create(
        forum=forum,
        poster=posters[0],
        subject=article.title,
        type=Topic.TOPIC_POST,
        status=Topic.TOPIC_UNLOCKED,
    )
    for number, (poster, text) in enumerate(zip(posters, texts, strict=True)):
        subject = f"Re: {article.title}" if number else article.title
        Post.objects.create(topic=topic, poster=poster, subject=subject, content=text)
    path = reverse("forum_conversation:topic", args=[forum.slug, forum.pk, topic.slug, topic.pk])
    pages = math.ceil(len(texts) / TOPIC_POSTS_NUMBER_PER_PAGE)
    truth += [path, *(f"{path}?page={page}" for page in range(2, pages + 1))]
write_truth(truth)
