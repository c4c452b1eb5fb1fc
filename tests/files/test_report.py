import random
import shutil
import string

import pytest
from playwright.sync_api import expect

import urtrace
from tests import support
from tests.files.traces import HOSTILE
from tests.viewer.browsing import chromium, new_page
from urtrace.cli.report import write_report
from urtrace.dashboards.index import Index
from urtrace.dashboards.report import pictures


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a trace's report offline. Any console message or request fails the test."""
    page, noise, path = new_page(browser, offline=True), [], tmp_path / "report.html"
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", noise.append)
    page.on("request", lambda asked: asked.url == path.as_uri() or noise.append(asked.url))

    def opened(trace):
        write_report(trace, path)
        assert path.stat().st_size < 10**7
        page.goto(path.as_uri())
        expect(page.locator("body")).to_have_attribute("data-drawn", "light")
        return page

    yield opened
    page.close()
    assert not noise


def test_the_report_of_dpnp(opened, heat):
    page, trace = opened(heat), urtrace.open(heat)
    expect(page.locator("h1")).to_contain_text("heat.py 5")
    expect(page.locator(".tiles")).to_contain_text(f"{len(trace.calls):,}")
    expect(page.locator("#kernels")).to_contain_text(trace.by_kernel()["name"][0])
    expect(page.locator("#processes")).to_contain_text("libsycl")
    expect(page.locator(".js-plotly-plot")).to_have_count(6)
    timeline, calls = page.locator("#timeline svg").first, trace.calls
    longest = calls.loc[calls["duration_ns"].idxmax()]
    expect(timeline).to_contain_text(longest["function"])
    whole = timeline.text_content()
    expect(page.locator("#losses, #running")).to_have_count(0)

    page.get_by_role("link", name="A launch in mid-run").click()
    expect(page.locator(".caption:visible")).to_contain_text("urEnqueueKernelLaunch")
    expect(timeline).not_to_have_text(whole)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_attribute("data-drawn", "dark")
    page.get_by_text("Time by function").click()
    expect(page.locator("#functions").get_by_text("clBuildProgram")).to_be_visible()


def test_a_finding_links_to_its_place(opened, busy):
    page = opened(busy)
    leak = page.locator(".finding", has_text="20 such buffers leaked")
    expect(leak).to_contain_text("size=1000")
    leak.get_by_role("link", name="Show on the timeline").click()
    expect(page.locator(".tabs [aria-current=true]")).to_have_text("leak")
    expect(page.locator(".caption:visible")).to_contain_text("clCreateBuffer(")
    expect(page.locator("#timeline h2")).to_be_in_viewport()
    expect(page.locator("#errors")).to_contain_text("CL_INVALID_BUFFER_SIZE")


def test_a_kernel_named_script_stays_text(opened, hostile):
    page = opened(hostile)
    expect(page.locator("#kernels")).to_contain_text(HOSTILE)
    expect(page.locator("h1")).to_contain_text(HOSTILE)
    expect(page.locator("[data-chart=kernels]")).to_contain_text("</script>")
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_a_crash_leads_with_the_running_call(opened, crashed):
    page = opened(crashed)
    expect(page.locator("#running")).to_contain_text("clWaitForEvents(num_events=1")
    expect(page.locator("#running")).to_contain_text("never returned")
    expect(page.locator("#processes")).to_contain_text("did not exit normally")
    expect(page.locator("#last-calls").get_by_text("clCreateUserEvent")).to_be_visible()
    expect(page.locator("#last-calls")).to_contain_text("arg_value=<4 bytes>")
    assert "752ec15e" not in page.content()


def test_losses_are_shown(opened, lossy):
    cause, count = urtrace.open(lossy).losses.iloc[0]
    expect(opened(lossy).locator("#losses")).to_contain_text(f"{count:,} {cause}")


def test_an_empty_trace_says_why(opened, empty):
    expect(opened(empty).locator("main")).to_contain_text("No calls were recorded.")


def test_crowded_figures_give_up_detail_to_fit(record, monkeypatch):
    names = ["".join(random.Random(n).choices(string.ascii_letters, k=200)) for n in range(7)]
    index = Index(record(3000, "bump", *names, URTRACE_MOCK=1)).build()
    views = pictures.views(index)
    whole = len(pictures.packed_figures(index, views))
    monkeypatch.setattr(pictures, "BUDGET", whole // 2)
    assert len(pictures.packed_figures(index, views)) <= whole // 2


def test_the_report_goes_beside_the_trace(empty, tmp_path):
    trace = shutil.copytree(empty, tmp_path / "run")
    assert f"wrote {trace}.html" in support.urtrace("report", f"{trace}/").stderr
    assert (tmp_path / "run.html").read_text().startswith("<!doctype html>")
