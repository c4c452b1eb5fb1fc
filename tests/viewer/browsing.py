"""Starts `urtrace view` and Chromium, and uses the page as a person would."""

import contextlib
import shutil
import subprocess
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support import URTRACE, command_for

SIZE = {"width": 1500, "height": 900}
PATIENCE_MS = 120_000  # only a failing test waits this long
expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "chromium is not on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def new_page(browser, **options):
    page = browser.new_page(**options)
    page.set_default_timeout(PATIENCE_MS)
    return page


@contextlib.contextmanager
def viewer(*arguments, env=None):
    """Gives the process, with the address that it printed as `url`."""
    command, environment = command_for([URTRACE, "view", *arguments], env=env)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            process.url = process.stdout.readline().strip()
            yield process
        finally:
            process.terminate()
        assert process.stderr.read().splitlines()[1:] == []
        assert process.wait() == 0


class Tab:
    """Notes every console message, dialog, and request to another server."""

    def __init__(self, browser):
        self.page, self.trouble, self.origin = new_page(browser, viewport=SIZE), [], None
        self.page.on("console", lambda message: self.trouble.append(message.text))
        self.page.on("pageerror", lambda error: self.trouble.append(str(error)))
        self.page.on(
            "dialog", lambda dialog: (self.trouble.append(dialog.message), dialog.dismiss())
        )
        self.page.on("request", self._check)

    def _check(self, request):
        if urlsplit(request.url).netloc != self.origin:
            self.trouble.append(request.url)

    def open(self, url, read=True):
        self.origin = urlsplit(url).netloc
        self.page.goto(url)
        self.page.wait_for_selector("body[data-reading=false]" if read else "body[data-reading]")
        return self.settle()

    def settle(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        return self

    def click(self, name, role="link"):
        self.page.get_by_role(role, name=name, exact=True).first.click()
        return self.settle()

    def type(self, label, text):
        self.page.get_by_label(label).fill(text)
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.settle()

    def card(self, title):
        return self.page.locator(".card").filter(has=self.page.get_by_role("heading", name=title))

    def facts(self, title):
        card = self.card(title).first
        names, values = (card.locator(tag).all_text_contents() for tag in ("dt", "dd"))
        return dict(zip(names, values, strict=True))

    def rows(self, within=None):
        rows = (within or self.page.locator("#main")).locator("tbody tr")
        return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")

    def view(self):
        """The address, once it has caught up with a gesture."""
        self.page.wait_for_function("() => location.search === urtrace.address.after({})")
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def window(self):
        view = self.view()
        return int(view["start"]), int(view["end"])

    def texts(self):
        """All that is written on the timeline."""
        return self.page.locator(".lanes text, .gutter div").all_text_contents()

    def spot(self, share, row):
        """A point on the timeline: a share of its width, in the first row with that label."""
        box = self.page.locator(".surface").first.bounding_box()
        label = self.page.locator(".gutter .row", has_text=row).first.bounding_box()
        return box["x"] + share * box["width"], label["y"] + label["height"] / 2

    def drag(self, here, there):
        mouse = self.page.mouse
        mouse.move(*here)
        mouse.down()
        mouse.move(*there, steps=3)
        mouse.up()
        return self.settle()
