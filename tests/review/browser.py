"""Chromium, as a reviewer uses it."""

import shutil
from contextlib import contextmanager
from urllib.parse import urljoin

from playwright.sync_api import sync_playwright

from tests.conftest import unavailable
from tests.review.people import PASSWORD

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync"
IN_VIEW = """[...document.querySelectorAll('.tl-turn')].flatMap((turn, index) => {
    const {right, top, bottom} = turn.getBoundingClientRect();
    const shows = y => turn.contains(document.elementFromPoint(right - 12, y));
    return shows(top + 4) && shows(bottom - 4) ? [index + 1] : [];
})"""


@contextmanager
def chromium():
    program = shutil.which("chromium") or unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS.split())
        yield browser
        browser.close()


def invited_page(browser, invitation, email):
    """A page that has signed up through the invitation, and may load nothing from any other address."""
    url = urljoin(invitation, "/")
    page = browser.new_page(viewport={"width": 1366, "height": 768}, base_url=url)
    page.set_default_timeout(90_000)
    page.route(lambda address: "/heidi-tips" in address or not address.startswith(url), lambda r: r.abort())
    page.goto(invitation)
    page.fill("#email", email)
    page.fill("#password", PASSWORD)
    page.select_option("#how_find_us", "Other")
    page.press("#password", "Enter")
    page.wait_for_url(lambda address: "/signup" not in address)
    return page


def open_queue(page, link):
    """Follow the link that `push` prints, and put the guidelines away. Returns their text."""
    page.goto(link)
    page.wait_for_selector(".tl-verdict input", state="attached")
    guidelines = page.inner_text(".tl-guide")
    while page.is_visible(".tl-guide"):
        page.keyboard.press("Escape")
        page.wait_for_timeout(200)
    return guidelines


def press_access_key(page, letter):
    """Playwright sends no character with Alt held, and a character is what the browser matches."""
    event = {"type": "char", "modifiers": 1, "text": letter, "unmodifiedText": letter}
    page.context.new_cdp_session(page).send("Input.dispatchKeyEvent", event)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def submit(page):
    """Returns the new annotation."""
    confirm(page)
    with page.expect_response(lambda reply: "/annotations" in reply.url and reply.status == 201) as saved:
        press(page, "Control+Enter")
    return saved.value.json()


def confirm(page):
    """Press 0 until it confirms. Returns the turns that were wholly in view before each press."""
    page.wait_for_function("[...document.querySelectorAll('.tl img')].every(picture => picture.complete)")
    views = []
    while not page.is_checked(".tl-done input"):
        assert len(views) < 12
        views.append(page.evaluate(IN_VIEW))
        press(page, "0")
    return views


def type_into(page, name, text, access_key="p"):
    press_access_key(page, access_key)
    for _ in range(60):
        press(page, "Tab")
        if page.evaluate("document.activeElement.name") == name:
            break
    page.keyboard.type(text)
    press_access_key(page, "p")
