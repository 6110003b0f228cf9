import pytest

from crawler.policy import actions, media

ACTIONS = """/login /account/logout/ /users/sign_in?next=/ /wp-login.php /blog/wp-login.php /register /cart/add?id=1
    /shop?add-to-cart=7 /post?replytocom=9 /index.php?action=delete&id=1 /items/7/delete /delete/7 /Login.aspx
    /unsubscribe/a1b2 /wiki/Special:UserLogin /ucp.php?mode=logout /blog/7/delete /?logout"""
PAGES = """/ /blog/how-to-register /docs/login /wiki/Delete /sql-delete.html /login.html /register/voters /tag/login/
    /cart /search?q=logout /?action=view /help/unsubscribe /replying /catalogin"""


@pytest.mark.parametrize("target", ACTIONS.split())
def test_links_that_act(target):
    assert actions.acts(target)


@pytest.mark.parametrize("target", PAGES.split())
def test_pages_about_acting(target):
    assert not actions.acts(target)


@pytest.mark.parametrize(
    ("target", "worth"),
    [
        ("/a.JPG?w=1", False),
        ("/a.tar.gz", False),
        ("/wiki/File:Oak.jpg", True),
        ("/Node.js", True),
        ("/zip", True),
    ],
)
def test_extensions(target, worth):
    assert media.worth_asking(target, ["text/html"]) == worth
