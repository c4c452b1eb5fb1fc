"""Traces that are growing, crashed, empty, incomplete, or two at once."""

import contextlib
import subprocess

from playwright.sync_api import expect

import urtrace
from tests.level_zero.programs import plain
from tests.support import command_for, compile_c, run, runtimes
from tests.support.hanging import wait_inside
from tests.viewer.browsing import viewer
from tests.viewer.conftest import ROOT


@contextlib.contextmanager
def hanging(program, path):
    command, env = command_for([program, 3, "wait"], path, way="env", env=runtimes.pocl().env)
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE) as process:
        while not (path / "urtrace.json").exists():
            with contextlib.suppress(subprocess.TimeoutExpired):
                assert process.wait(0.02) is None
        yield process


def test_a_trace_that_is_being_written(tab, program, tmp_path):
    with hanging(program, tmp_path / "t") as app, viewer(tmp_path / "t", "--no-browser") as view:
        page = tab.open(view.url, read=False).page
        expect(tab.card("1 call still running now")).to_contain_text("clWaitForEvents")
        expect(page.locator("#status")).to_have_text("Live")
        page.get_by_role("cell", name="clWaitForEvents").click()
        expect(tab.card("clWaitForEvents")).to_contain_text("still running")
        assert tab.facts("Arguments")["event_list"] == "[event#1]"

        app.stdin.close()
        expect(tab.card("clWaitForEvents")).to_contain_text("CL_SUCCESS")
        page.wait_for_selector("body[data-reading=false]")
        calls = urtrace.open(tmp_path / "t").calls
        expect(tab.click("Overview").card("Calls").first.locator("b")).to_have_text(str(len(calls)))
        expect(page.locator(".findings")).to_contain_text("leak")
        assert tab.card("still running").count() == 0
        assert [row[2] for row in tab.click("Calls").rows()] == list(calls.function[:50])
        page.close()


def test_a_trace_of_a_killed_program(tab, program, tmp_path):
    with hanging(program, tmp_path / "t") as app:
        wait_inside("clWaitForEvents", app, tmp_path / "t")
        app.kill()
    with viewer(tmp_path / "t", "--no-browser") as view:
        [row] = tab.open(view.url).rows(tab.card("still running when the trace ends"))
        assert row[1:3] == ["never returned", "clWaitForEvents"]
        tab.page.close()


def test_empty_pages_say_why(tab, program, tmp_path):
    run([program, 1], tmp_path / "t", env=runtimes.pocl().env | {"URTRACE_PAUSED": 1})
    with viewer(tmp_path / "t", "--no-browser") as view:
        main = tab.open(view.url).page.locator("#main")
        expect(tab.card("The trace is incomplete")).to_contain_text("paused")
        expect(main).to_contain_text("No calls were recorded")
        for name, words in [
            ("Calls", "No call"),
            ("Kernels", "No kernel was launched"),
            ("Transfers", "Nothing was copied"),
        ]:
            tab.click(name)
            expect(main).to_contain_text(words)
        tab.page.close()


def test_work_that_was_not_timed_shows_no_time(tab, tmp_path):
    plain(tmp_path / "t")
    with viewer(tmp_path / "t", "--no-browser") as view:
        work = tab.open(view.url).click("Timeline").rows(tab.card("On the device"))
        assert ["step", "1", "-", "-"] in work
        assert tab.click("Kernels").rows()[0] == ["step", "1", *"-----"]
        assert [row[-4:] for row in tab.click("Transfers").rows()] == [["-"] * 4] * 3


def test_two_traces_side_by_side(tab, program, scenario, tmp_path):
    run([program, 90], tmp_path / "more", env=runtimes.pocl().env)
    with viewer(scenario.path, tmp_path / "more", "--no-browser") as view:
        page = tab.open(view.url).click("Compare").page
        left, right = (box.bounding_box() for box in page.locator(".timeline").all())
        assert (left["y"], left["x"] + left["width"]) == (right["y"], right["x"])
        assert ["spin", "kernel launches", "60", "90", "+50%"] in tab.rows(tab.card("What changed"))
        tab.press("w", "w")
        first, second = (
            t.locator(".xtick").all_text_contents() for t in page.locator(".timeline").all()
        )
        assert first == second

        tab.card("Where they part").get_by_role("link", name="clEnqueueNDRangeKernel").click()
        assert tab.settle().view()["trace"] == "1"
        assert tab.click("Kernels").rows()[0][:2] == ["spin", "90"]
        assert tab.click("<i>scenario").rows()[0][:2] == ["spin", "60"]
        page.close()


def test_a_job_shows_its_straggler(tab, program, tmp_path):
    for rank, launches in enumerate([1, 400, 1]):
        env = runtimes.pocl().env | {"PMI_RANK": rank}
        run([program, launches], tmp_path / "t", way="preload", env=env)
    with viewer(tmp_path / "t", "--no-browser") as view:
        spreads = tab.open(view.url).rows(tab.card("Imbalance of 3 ranks"))
        assert ["device time", "1"] in [spread[::4] for spread in spreads]
        shares = [float(spread[5].strip("+%")) for spread in spreads]
        assert shares == sorted(shares, reverse=True)
        one = tab.page.get_by_role("cell", name="1", exact=True)
        tab.card("The slowest ranks").locator("tr", has=one, has_text="straggler").click()
        headings = tab.settle().page.locator(".gutter .heading").all_text_contents()
        assert [("rank 1" in heading) for heading in headings] == [True] * 4
        tab.page.close()


def test_many_threads_come_a_page_at_a_time(tab, tmp_path):
    pocl = runtimes.pocl()
    threads = compile_c(ROOT / "benchmarks/workloads/cl_threads.c", "-pthread", *pocl.flags)
    run([threads, 60, 3000], tmp_path / "t", env=pocl.env)
    calls, sizes = urtrace.open(tmp_path / "t").calls, []
    tab.page.on(
        "response", lambda r: "_dash-update" in r.url and sizes.append(r.headers["content-length"])
    )
    with viewer(tmp_path / "t", "--no-browser") as view:
        page = tab.open(view.url).click("Timeline").page
        titles, more = page.locator(".gutter b"), page.get_by_role("link", name="more lanes")
        seen = titles.all_text_contents()
        while more.count():
            more.click()
            seen += tab.settle() and titles.all_text_contents()
        assert [t for t in seen if "Thread" in t] == [f"Thread {tid}" for tid in calls.tid.unique()]

        last = calls.drop_duplicates("tid").iloc[-1]
        tab.click("Calls").page.get_by_label("Thread").select_option(label=f"{last.pid}:{last.tid}")
        tab.settle().page.locator("#main tbody tr").first.click()
        tab.settle().click("Zoom to it")
        expect(titles.filter(has_text=str(last.tid))).to_be_in_viewport()
        assert 0 < max(map(int, sizes)) < 2_000_000
        page.close()
