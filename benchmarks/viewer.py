"""How fast the viewer is, measured in Chromium. `python -m benchmarks.viewer TRACE` takes any."""

import re
import statistics
import sys
import time
from pathlib import Path

from benchmarks.measuring import heading, recorded, report, workload
from tests.support import runtimes
from tests.viewer import browsing

# From the last input event to the frame after the one that shows its answer.
_WATCH = """
for (const type of ["keydown", "input", "click", "pointerup"])
  addEventListener(type, (event) => { window.began = event.timeStamp; window.shown = 0; }, true);
new MutationObserver(() => {
  if (document.body.getAttribute("aria-busy") === "false" && window.shown === 0)
    requestAnimationFrame(() => setTimeout(() => (window.shown ||= performance.now())));
}).observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
// Timed in the page, which cannot answer us while plotly starts.
new MutationObserver((_, observer) => {
  if (!document.querySelector(".meter")) return;
  observer.disconnect();
  const status = document.getElementById("status").innerText;
  requestAnimationFrame(() => setTimeout(() => (window.painted = [Date.now() / 1000, status])));
}).observe(document, { subtree: true, childList: true });
performance.setResourceTimingBufferSize(100000);
"""
_LARGEST = """Math.max(...performance.getEntriesByType("resource")
  .filter((entry) => entry.name.includes("_dash-update")).map((entry) => entry.transferSize))"""


def viewer(_, count, rounds):
    pocl, count = runtimes.pocl(), 5 * count
    heading(f"Viewing {count:,} calls, in Chromium")
    with recorded([workload("cl_steps", *pocl.flags), count], pocl.env, count) as (_, trace):
        measure(trace, min(rounds, 3))


def measure(trace, rounds):
    with browsing.chromium() as browser:
        page = browser.new_page(viewport=browsing.SIZE)
        page.set_default_timeout(600_000)
        page.add_init_script(_WATCH)
        start = time.time()
        with browsing.viewer(trace, "--no-browser") as process:
            page.goto(process.url, wait_until="commit")
            painted, progress = page.wait_for_function("() => window.painted").json_value()
            report("first picture", progress, painted - start, " s", at_most=3)
            status = page.locator("#status")
            page.wait_for_function("() => window.Plotly")
            report("plotly has started", "", time.time() - start, " s")
            status.filter(has_not_text="Reading calls").wait_for(state="attached")
            report("every call is there", "", time.time() - start, " s")
            page.get_by_role("link", name="Timeline", exact=True).click()
            page.wait_for_selector(".lanes")
            _report("zoom, while still reading", [_timed(page, _press(page, k)) for k in "wwwsss"])
            page.wait_for_selector("body[data-reading=false]")
            report("handles and findings are there", "", time.time() - start, " s")
            for name, actions in _actions(page):
                _report(name, [_timed(page, action) for action in actions * rounds])
            report("largest update", "", page.evaluate(_LARGEST) / 1e6, " MB", at_most=2)
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            report("server's peak memory", "", int(peak[1]) * 1024 / 1e6, " MB", at_most=1000)


def _actions(page):
    def click(name):
        return page.get_by_role("link", name=name, exact=True).first.click

    def fill(label, *texts):
        return [lambda text=text: page.get_by_label(label).fill(text) for text in (*texts, "")]

    yield "zoom", [_press(page, key) for key in "w" * 20 + "f"]
    _timed(page, _press(page, "w"))
    yield "pan", [_press(page, key) for key in "da"]
    _timed(page, click("Calls"))
    yield "search the calls", fill("Search", "kernel", "e", "finish")
    yield "sort them", [click("Duration"), click("Function"), click("Start")]
    yield "filter by duration", fill("At least", "1us", "1ms")
    yield "filter by handle", fill("Handle", "queue#1", "kernel#1")
    yield "select a call", [page.locator("#main tbody tr").nth(n).click for n in (3, 9)]
    _timed(page, click("Handles"))
    yield "search the handles", fill("Search", "event", "event#1000")


def _press(page, key):
    return lambda: page.keyboard.press(key)


def _timed(page, action):
    action()
    return page.wait_for_function("() => shown && shown - began", polling=20).json_value()


def _report(name, times):
    figures = f"median {statistics.median(times):.0f} ms, and the slowest of {len(times)}:"
    report(name, figures, max(times), " ms", at_most=300)


if __name__ == "__main__":
    measure(sys.argv[1], 1)
