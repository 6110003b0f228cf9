import asyncio
import gc
import os
import select
import signal
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from crawler.config.settings import DEFAULTS, Settings
from crawler.policy.addresses import may_read
from crawler.render import browser, rounds, tab
from tests.support.browsers import descendants

URL = "http://127.0.0.1:1234/"  # Never asked for: the tab is handed its page.
ESCAPES = {
    "websocket": "new WebSocket('ws://127.0.0.1:PORT/')",
    "worker's websocket": """new Worker(URL.createObjectURL(new Blob(["new WebSocket('ws://127.0.0.1:PORT/')"])))""",
    "speculation": """document.head.append(Object.assign(document.createElement('script'), {type: 'speculationrules',
        text: JSON.stringify({prefetch: [{urls: ['http://127.0.0.1:PORT/']}]})}))""",
    "stun": "call({urls: 'stun:127.0.0.1:PORT'})",
    "turn": "call({urls: 'turn:127.0.0.1:PORT?transport=tcp', username: 'a', credential: 'b'})",
}
CALL = """function call(server) {
    const peer = window[server.urls] = new RTCPeerConnection({iceServers: [server]});
    peer.createDataChannel(''); peer.setLocalDescription() }"""


def html(text):
    return tab.File(200, {"content-type": "text/html"}, text.encode())


@pytest.fixture
async def running(chromium):
    running = browser.Browser(DEFAULTS.render)
    yield running
    await running.close()


async def escapes(running, patience):
    """The ways out by which something arrived, with Chromium's own guards for loopback taken away."""
    with ExitStack() as stack:
        ears, code = {}, [CALL]
        for name, escape in ESCAPES.items():
            ear = stack.enter_context(
                socket.socket(type=socket.SOCK_DGRAM if name == "stun" else socket.SOCK_STREAM)
            )
            ear.bind(("127.0.0.1", 0))
            if name != "stun":
                ear.listen()
            ears[ear] = name
            code.append(escape.replace("PORT", str(ear.getsockname()[1])))
        context = await (await running.running()).new_context(permissions=["local-network-access"])
        await context.route(URL, lambda route: route.fulfill(content_type="text/html", body="<p>"))
        page = await context.new_page()
        await page.goto(URL)
        await page.evaluate("() => {" + ";\n".join(code) + "}")
        for _ in range(patience * 20):
            if len(heard := select.select(ears, [], [], 0)[0]) == len(ears):
                break
            await asyncio.sleep(0.05)
        await running.close()
        return {ears[ear] for ear in heard}


async def test_nothing_gets_past_the_fence(running, monkeypatch):
    fence, loopback = browser.FENCE, "--allow-loopback-in-peer-connection"
    gap = ("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server")
    monkeypatch.setattr(browser, "FENCE", (*gap, loopback))
    assert await escapes(running, 30) == set(ESCAPES)  # So each would be noticed.
    monkeypatch.setattr(browser, "FENCE", (*fence, loopback))
    assert await escapes(running, 3) == set()


async def test_a_tab_asks_only_for_code_and_data_and_shows_what_a_reader_sees(running):
    asked = []

    async def serve(url):
        asked.append(url.removeprefix(URL))
        return tab.File(
            200, {"content-type": "text/css", "x-odd": "\0"}, b"p { font: 9px f; background: url(b.png) }"
        )

    page = """<link rel=stylesheet href=s.css><link rel=prefetch href=next><img src=i.png><video src=v.mp4 autoplay></video>
        <style>@font-face { font-family: f; src: url(f.woff) }</style><iframe src=frame></iframe>
        <p id=host><b>slotted</b></p><noscript>Turn on scripts</noscript><script>
        fetch('get'); fetch('post', {method: 'POST'}); navigator.sendBeacon('beacon'); new EventSource('events');
        navigator.serviceWorker.register('worker.js'); open('popup'); alert(1);
        host.attachShadow({mode: 'open'}).innerHTML = 'shadow <slot></slot>';
        setTimeout(() => requestAnimationFrame(() => host.after(`${innerWidth} ${navigator.userAgent}`)), 5000);
        history.pushState(0, '', 'deep/er');
        </script>"""
    settings = Settings.model_validate({"render": {"viewport": "800x600"}})
    shown = (await tab.load(running, settings, URL, html(page), 0, serve)).html.decode()
    assert sorted(asked) == ["get", "s.css"]
    assert "shadow <slot><b>slotted</b></slot></p>800 AmbleBot/" in shown
    assert "Turn on" not in shown and f'<base href="{URL}deep/er">' in shown


async def test_a_slow_file_closes_the_tab_and_is_asked_for_by_the_same_url_again(running, monkeypatch):
    monkeypatch.setattr(rounds, "_PATIENCE", 0.2)
    asked = []

    async def fetch(url):
        asked.append(url)
        while len(asked) == 1 and (await running.running()).contexts:
            await asyncio.sleep(0.05)
        return html("came")

    page = """<body><script>fetch(`d?${Date.now()}&${+new Date}&${Math.random()}&${crypto.randomUUID()}&utm_id=1`)
        .then(r => r.text()).then(text => document.body.prepend(text))</script>"""
    made = await rounds.Rounds(running, asyncio.Semaphore(), DEFAULTS, fetch).render(
        URL, lambda: html(page), 1.8e9
    )
    assert len(asked) == 2 and asked[0] == asked[1] and "utm_id" not in asked[0]
    assert b"<body>came" in made.snapshot.html and not made.missing


@pytest.mark.parametrize(("most_rounds", "why"), [(2, "not reached in 2 rounds"), (9, "over render.max_files")])
async def test_a_page_that_always_wants_more_is_cut_short(running, monkeypatch, most_rounds, why):
    monkeypatch.setattr(rounds, "MOST_ROUNDS", most_rounds)
    monkeypatch.setattr(rounds, "_PATIENCE", 0.1)
    asked = set()

    async def fetch(url):
        while not asked and (await running.running()).contexts:
            await asyncio.sleep(0.05)
        asked.add(url)
        return html("")

    page = "<script>(async () => { for (let n = 0; ; n++) await fetch(n) })()</script>"
    settings = Settings.model_validate({"render": {"max_files": 3}})
    made = await rounds.Rounds(running, asyncio.Semaphore(), settings, fetch).render(URL, lambda: html(page), 0)
    assert list(made.missing.values()) == [why] and len(asked) == (1 if most_rounds == 2 else 3)


@pytest.mark.parametrize("victim", [b"--remote-debugging-pipe", b"run-driver"])
async def test_a_browser_that_is_killed_is_replaced(running, victim, caplog):
    killed = []

    async def fetch(url):
        for pid in descendants(os.getpid()) if not killed else ():
            if victim in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)
                killed.append(pid)
                break
        return html("document.write('alive')")

    page = html("<body><script src=a.js></script>")
    made = await rounds.Rounds(running, asyncio.Semaphore(), DEFAULTS, fetch).render(URL, lambda: page, 0)
    assert killed and b"alive" in made.snapshot.html
    gc.collect()
    assert not caplog.records


def test_a_public_page_reads_no_file_from_a_private_address():
    public, private = "93.184.215.14", "10.0.0.1"
    pairs = [(public, public), (private, public), (private, private), (public, private)]
    assert [may_read(*pair) for pair in pairs] == [True, True, True, False]


async def shown_by(running, page):
    async def serve(url):
        return html("<a href=/late>late</a>")

    snapshot = await tab.load(running, DEFAULTS, URL, html(f"<!DOCTYPE html>{page}"), 0, serve)
    assert snapshot.at_rest
    return snapshot.html.decode()


@pytest.mark.parametrize("pane", ["", "height: 90vh; overflow: auto"], ids=["window", "pane"])
@pytest.mark.parametrize(
    "watch",
    [
        "new IntersectionObserver(([seen]) => seen.isIntersecting && load()).observe(spot)",
        "addEventListener('scroll', () => spot.getBoundingClientRect().top < innerHeight && load(), true)",
    ],
    ids=["observer", "event"],
)
async def test_what_loads_on_scrolling_is_shown(running, pane, watch):
    page = f"""<div style="{pane}"><p style="height: 2500px"><p id=spot>.<p style="height: 2500px"></div><script>
        const load = async () => spot.innerHTML = await (await fetch('more')).text(); {watch}</script>"""
    assert 'href="/late"' in await shown_by(running, page)


async def test_an_endless_feed_ends(running):
    page = """<body><p style="height: 200vh"></p><script>
        onscroll = () => scrollY && document.body.append(document.querySelector('p').cloneNode())</script>"""
    assert (await shown_by(running, page)).count("<p ") == 1 + tab._MOST_SCREENS
