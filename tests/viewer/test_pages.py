"""Each page in Chromium, against the trace's pandas tables."""

import re

from playwright.sync_api import expect

from tests.viewer.browsing import viewer

RANGE = "<b>%{x}</b><a href=//example.invalid>"


def count_of(tab):
    return int(
        re.search(r"([\d,]+) \D+$", tab.page.locator(".count").inner_text())[1].replace(",", "")
    )


def test_the_overview_leads_to_a_finding_on_the_timeline(tab, url, scenario):
    page = tab.open(url).page
    expect(tab.card("Calls").first.locator("b")).to_have_text(f"{len(scenario.calls):,}")
    expect(tab.card("Launches").locator("b")).to_have_text("61")
    assert tab.rows(tab.card("Where the device's time went"))[0][::3] == ["spin", "60"]
    slowest = [row[0] for row in tab.rows(tab.card("Where the host's time went"))]
    assert slowest == list(scenario.by_function().function[:8])
    expect(tab.card("Device utilisation").locator(".ytick").last).to_contain_text("%")
    expect(tab.card("Memory").last.locator(".ytick").last).to_contain_text("KiB")
    assert tab.rows(tab.card("Failed calls"))[0][:3] == [
        "clCreateKernel",
        "CL_INVALID_KERNEL_NAME",
        "1",
    ]

    leak = page.locator(".findings li", has_text="leak").first
    leak.get_by_role("link", name="Show on the timeline").click()
    assert (
        int(tab.settle().view()["call"]) == scenario.findings().query("rule == 'leak'").call.iloc[0]
    )
    assert tab.facts("Arguments")["size"] == "12288"
    assert re.fullmatch(r"scenario\.c:\d+", tab.facts("clCreateBuffer")["Site"])
    page.go_back()
    expect(leak).to_be_visible()


def test_the_timeline_moves_by_mouse_and_keyboard(tab, url):
    page = tab.open(url).click("Timeline").page
    assert {"queue#1device#1", "range", "OpenCL", "work"} <= set(tab.texts())
    assert sum(text.startswith("Thread") for text in tab.texts()) == 2
    assert any(text.startswith("buffer memory") for text in tab.texts())

    start, end = tab.press("w").window()
    whole = 2 * (end - start)
    assert abs(start - whole / 4) < 4
    assert abs(tab.press("d").window()[0] - start - whole / 10) < 4
    assert abs(tab.press("ArrowLeft").window()[0] - start) < 4
    moved, _ = tab.drag(tab.spot(0.5, "OpenCL"), tab.spot(0.25, "OpenCL")).window()
    assert abs(moved - start - whole / 8) < whole / 500

    assert "start" not in tab.press("f").view()
    page.mouse.move(*tab.spot(0.75, "OpenCL"))
    page.mouse.wheel(0, -500)
    page.wait_for_url(re.compile("start="))
    start, end = tab.settle().window()
    assert end - start < whole / 4
    assert abs(start + 0.75 * (end - start) - 0.75 * whole) < whole / 500

    shown = tab.texts()
    page.reload()
    assert tab.settle().texts() == shown
    start, end = tab.press(*"w" * 30).window()
    assert end - start == 100
    assert any(text.endswith(" ns") for text in tab.texts())
    assert "start" not in tab.click("Fit", "button").view()
    assert sum(text.startswith("Thread") for text in tab.type("Lanes", "queue").texts()) == 0
    expect(tab.type("Lanes", "nothing").page.get_by_text("No lane matches.")).to_be_visible()


def test_selecting_a_call_or_an_interval(tab, url, scenario):
    origin = scenario.processes.start_ns.min()
    spins = scenario.commands.query("name == 'spin'")
    command = spins.loc[(spins.start_ns - spins.queued_ns).idxmin()]  # its work fills the window
    call = scenario.calls.loc[command.call]
    start, end = call.start_ns - origin, call.start_ns - origin + call.duration_ns
    page = tab.open(f"{url}&page=timeline&start={start}&end={end}").page

    page.mouse.move(*(spot := tab.spot(0.5, "OpenCL")))
    expect(page.get_by_role("tooltip")).to_contain_text("clEnqueueNDRangeKernel")
    page.mouse.click(*spot)
    assert tab.settle().view()["call"] == str(call.id)
    arguments = tab.facts("Arguments")
    assert (arguments["kernel"], arguments["global_work_size"]) == ("kernel#1", "[256]")
    assert tab.facts("Its kernel on the device")["Kernel"] == "spin"
    assert [row[1] for row in tab.rows(tab.card("Handles"))] == ["queue#1", "kernel#1"]

    work = command.end_ns - command.start_ns
    start, end = start - work // 4, command.end_ns - origin + work // 4
    tab.open(f"{url}&page=timeline&start={start}&end={end}&call={call.id}")
    tail, head = (
        point.bounding_box() for point in page.locator(".lanes .trace").last.locator(".point").all()
    )
    x, y = tab.spot((command.start_ns - origin - start) / (end - start), "work")
    assert abs(head["x"] - x) < 16
    assert spot[1] < tail["y"] < y
    assert spot[1] < head["y"] < y

    assert "call" not in tab.press("Escape").view()
    page.mouse.click(
        *tab.spot((command.end_ns - work // 2 - origin - start) / (end - start), "work")
    )
    assert tab.settle().view()["call"] == str(call.id)

    tab.press("f").page.keyboard.down("Shift")
    view = tab.drag(tab.spot(0.6, "OpenCL"), tab.spot(0.9, "OpenCL")).view()
    page.keyboard.up("Shift")
    since, until, calls = origin + int(view["since"]), origin + int(view["until"]), scenario.calls
    overlapping = (calls.start_ns <= until) & (calls.start_ns + calls.duration_ns >= since)
    assert tab.facts("Selected interval")["Calls"] == str(overlapping.sum())
    counts = {row[0]: int(row[1]) for row in tab.rows(tab.card("On the host"))}
    assert counts == calls[overlapping].function.astype(str).value_counts().to_dict()
    if begun := calls.start_ns.between(since, until).sum():
        assert count_of(tab.click("List its calls")) == begun


def test_the_calls_are_searched_filtered_and_sorted(tab, url, scenario):
    page, calls = tab.open(url).click("Calls").page, scenario.calls
    assert count_of(tab) == len(calls)
    assert [row[2] for row in tab.click("Next").rows()] == list(calls.function[50:100])
    by_duration = calls.sort_values("duration_ns", ascending=False, kind="stable")
    assert [row[2] for row in tab.click("Duration").rows()] == list(by_duration.function[:50])

    page.get_by_label("Search").press_sequentially("ndrange")
    assert count_of(tab.settle()) == 61
    assert count_of(tab.type("Handle", "kernel#2")) == 1
    expect(tab.type("Handle", "kernel#99").page.get_by_text("No handle is named")).to_be_visible()
    tab.type("Handle", "").type("Search", "").type("At least", "2us").type("At most", "1ms")
    assert count_of(tab) == calls.duration_ns.between(2000, 1_000_000).sum()
    expect(tab.type("At most", "soon").page.get_by_text("is not a time")).to_be_visible()
    tab.type("At least", "").type("At most", "")
    page.get_by_label("Thread").select_option(index=2)
    assert [row[2] for row in tab.settle().rows()] == ["clGetDeviceInfo"] * 7
    page.get_by_label("Failed only").check()
    expect(page.get_by_text("No call matches")).to_be_visible()
    page.get_by_label("Thread").select_option(index=0)
    page.get_by_role("cell", name="CL_INVALID_KERNEL_NAME").click()
    assert tab.settle().facts("Arguments")["kernel_name"] == '"<script>alert(1)</script>"'


def test_handles_kernels_and_transfers(tab, url, scenario):
    page = tab.open(url).click("Handles").page
    assert [row[0] for row in tab.rows()] == list(scenario.handles.name)
    page.get_by_label("Never released").check()
    assert [row[0] for row in tab.settle().rows()] == ["buffer#2"]
    page.get_by_role("cell", name="buffer#2").click()
    life = tab.settle().facts("buffer#2")
    assert (life["State"], life["Size"]) == ("leaked", "12.0 KiB")
    tab.click("Handles").type("Search", "clear").page.get_by_role("cell", name="kernel#2").click()
    uses = ["clCreateKernel", "clSetKernelArg", "clEnqueueNDRangeKernel", "clReleaseKernel"]
    assert [row[2] for row in tab.settle().rows(tab.card("Every use"))] == uses
    assert tab.facts("kernel#2")["Released by"].startswith("clReleaseKernel")

    assert [row[:2] for row in tab.click("Kernels").rows()] == [["spin", "60"], ["clear", "1"]]
    assert tab.rows(tab.card("Launch sizes"))[0][:3] == ["256", "32", "100.0%"]
    expect(tab.card("Durations").locator(".xtick").first).to_contain_text("s")
    expect(tab.card("Source")).to_contain_text("/* </pre><img src=x onerror=alert(1)> */")
    page.get_by_role("cell", name="clear").click()
    assert tab.settle().rows(tab.card("Launch sizes"))[0][:2] == ["256", "any"]
    assert count_of(tab.click("List its launches")) == 1

    rows = {row[1]: row[3:5] for row in tab.click("Transfers").rows()}
    assert rows == {"host to device": ["6", "341.2 KiB"], "device to host": ["1", "1.0 KiB"]}
    expect(tab.card("Bandwidth against size").locator(".scatterlayer .point")).to_have_count(7)


def test_names_stay_text_in_both_themes(tab, url, scenario):
    span = scenario.ranges.iloc[0]
    start = span.start_ns - scenario.processes.start_ns.min()
    page = tab.open(f"{url}&page=timeline&start={start}&end={start + span.duration_ns}").page
    for theme, colour in ("dark", "rgb(23, 27, 35)"), ("light", "rgb(255, 255, 255)"):
        assert tab.click(f"Use {theme} theme", "button").view()["theme"] == theme
        expect(page.locator("header")).to_have_css("background-color", colour)
        expect(page.locator(".lanes .main-svg").first).to_have_css("background-color", colour)
        assert any(text.startswith(RANGE) for text in tab.texts())
    page.mouse.move(*tab.spot(0.5, "range"))
    expect(page.get_by_role("tooltip")).to_contain_text(RANGE)
    page.mouse.click(*tab.spot(0.5, "range"))
    assert int(tab.settle().view()["since"]) == start
    expect(page.locator("header")).to_contain_text("<i>scenario")
    assert page.locator("svg a, img, header i").count() == 0


def test_an_address_that_makes_no_sense_still_opens(tab, url):
    tab.open(f"{url}&page=timeline&start=x&end=-5&call=999999&trace=1&theme=red&lane=1e99&first=-1")
    expect(tab.page.get_by_text("The trace has no call 999999.")).to_be_visible()


def test_a_dpnp_trace_has_its_layers_and_translations(tab, heat):
    with viewer(heat.path, "--no-browser") as process:
        tab.open(process.url).click("Timeline")
        assert tab.spot(0, "UR")[1] < tab.spot(0, "OpenCL")[1] < tab.spot(0, "work")[1]
        tab.click("Kernels").click("First launch")
        launch = heat.calls.loc[int(tab.view()["call"])]
        assert launch.function.startswith("urEnqueueKernelLaunch")
        inner = heat.calls.query(f"parent == {launch.id} and function == 'clEnqueueNDRangeKernel'")
        kernel = tab.facts("Its kernel on the device")["Kernel"]
        tab.open(f"{process.url}&page=calls&call={inner.id.item()}")
        assert tab.facts("Its kernel on the device")["Kernel"] == kernel
        tab.card("clEnqueueNDRangeKernel").get_by_role("link", name=launch.function).click()
        tab.settle()
        queue = heat.args(launch.function).set_index("id").hQueue[launch.id]
        layers = tab.click(queue).rows(tab.card("At each layer"))
        assert [row[2] for row in layers] == ["ur_queue_handle_t", "cl_command_queue"]
        tab.page.close()
