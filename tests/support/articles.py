"""Prose, and the furniture of a blog to put it in."""

PROSE = [
    "The oak at the edge of the field is older than the village, and its roots have lifted the wall beside the lane.",
    "Each autumn the jays bury its acorns along the hedge, and forget enough of them to start another wood.",
    "A storm took its largest limb some years ago, and the owls moved into the hollow that was left behind.",
    "Nobody has measured it since then, but three people with their arms stretched out can only just ring the trunk.",
]
MENU = "".join(f"<li><a href='#{word}'>{word}</a></li>" for word in ("Home", "About", "Archive", "Contact"))


def blog_page(main, sidebar="", before="", after=""):
    return f"""<!doctype html><html lang=en><head><title>Tree notes</title></head><body>{before}
        <header class=site-header><p class=site-title>Tree notes</p><nav><ul class=menu>{MENU}</ul></nav></header>
        <main id=main>{main}</main>
        <aside class=sidebar><section class=widget><h2>Recent posts</h2><ul>{sidebar}</ul></section></aside>
        <footer class=site-footer><p>Copyright 2027. All rights reserved.</p></footer>{after}</body></html>"""
