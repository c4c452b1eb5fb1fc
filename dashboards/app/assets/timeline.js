// Moves the timeline by mouse and keyboard. Times are nanoseconds from the start of the trace.
"use strict";
window.urtrace ??= { widgets: {} };

(() => {
  const h = React.createElement;
  const { address, widgets } = urtrace;
  const SHORTEST = 100;
  const STEP = 2;
  const shown = { whole: 1, pointer: 0.5 };

  const number = (text, otherwise) => (/^-?\d+$/.test(text ?? "") ? Number(text) : otherwise);

  function windowOf({ start, end }) {
    const from = number(start, 0);
    return [from, Math.max(number(end, shown.whole), from + 1)];
  }

  function move(from, length) {
    length = Math.max(length, SHORTEST);
    const start = Math.round(Math.max(0, Math.min(from, shown.whole - length)));
    const to = length >= shown.whole ? { start: null, end: null } : { start, end: start + Math.round(length) };
    address.go(to, { replace: true });
  }

  function zoom(factor, around = 0.5) {
    const [start, end] = windowOf(address.now());
    const length = Math.max((end - start) / factor, SHORTEST);
    move(start + (end - start - length) * around, length);
  }

  function pan(share) {
    const [start, end] = windowOf(address.now());
    move(start + (end - start) * share, end - start);
  }

  const fit = () => move(0, shown.whole);
  const deselect = () => address.go({ call: null, since: null, until: null });
  const KEYS = [
    [["w", "+", "="], () => zoom(STEP, shown.pointer)],
    [["s", "-"], () => zoom(1 / STEP, shown.pointer)],
    [["a", "arrowleft"], () => pan(-0.2)],
    [["d", "arrowright"], () => pan(0.2)],
    [["f", "0"], fit],
    [["escape"], deselect],
  ];

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    const found = KEYS.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (found && document.querySelector(".timeline")) {
      event.preventDefault();
      found[1]();
    }
  });

  widgets.Zoom = () => {
    const button = (name, onClick, text = name) => h("button", { className: "button", "aria-label": name, onClick }, text);
    return h("div", { className: "line" }, button("Zoom in", () => zoom(STEP), "+"), button("Zoom out", () => zoom(1 / STEP), "−"), button("Fit", fit));
  };

  function duration(ns) {
    const power = [1e3, 1e6, 1e9].filter((unit) => ns >= unit).length;
    return `${(ns / 1000 ** power).toFixed(power ? 1 : 0)} ${["ns", "µs", "ms", "s"][power]}`;
  }

  // The block under a point of the scene, or else the nearest within a few pixels.
  function blockAt(scene, x, y) {
    let best = null;
    let reach = 4;
    for (const layer of scene.layers) {
      layer.top.forEach((top, at) => {
        const distance = Math.max(layer.left[at] - x, x - layer.right[at], 0);
        if (y >= top && y <= top + layer.height[at] + 1 && distance <= reach) {
          [best, reach] = [{ layer, at }, distance];
        }
      });
    }
    return best;
  }

  function Tip({ block: { layer, at }, x, y }) {
    const [name, result] = layer.names[layer.kind[at]];
    const [spans, failed, longest] = [layer.spans[at], layer.failed[at], layer.longest[at]];
    const among = spans > 1 && `the longest of ${spans.toLocaleString("en")} ${layer.noun} here`;
    const notes = [longest < 0 ? "not ended" : duration(longest), result, among, spans > 1 && failed && `${failed} failed`];
    const style = x < innerWidth / 2 ? { left: x + 14, top: y + 16 } : { right: innerWidth - x + 6, top: y + 16 };
    return h("div", { className: "tip", role: "tooltip", style }, h("b", null, name), notes.filter(Boolean).join(" · "));
  }

  // The whole run, with the window marked. A drag across it sets the window.
  function Strip({ scene, start, end }) {
    const from = React.useRef(null);
    const timeAt = (event) => {
      const box = event.currentTarget.getBoundingClientRect();
      return ((event.clientX - box.left) / box.width) * shown.whole;
    };
    const handlers = {
      onPointerDown(event) {
        event.currentTarget.setPointerCapture(event.pointerId);
        from.current = timeAt(event);
        move(from.current - (end - start) / 2, end - start);
      },
      onPointerMove(event) {
        const length = Math.abs(timeAt(event) - from.current);
        if (from.current !== null && length > shown.whole / 400) move(Math.min(from.current, timeAt(event)), length);
      },
      onPointerUp: () => (from.current = null),
    };
    const share = (time) => `${(100 * time) / shown.whole}%`;
    const path = scene.activity.map((level, at) => `V${1 - level}H${at + 1}`).join("");
    const frame = { viewBox: `0 0 ${scene.activity.length} 1`, preserveAspectRatio: "none", style: { width: share(scene.length) } };
    return h(
      "div",
      { className: "strip", title: "Calls over the whole run. Drag to choose a window.", ...handlers },
      h("svg", frame, h("path", { d: `M0 1${path}V1Z` })),
      h("div", { className: "window", style: { left: share(start), width: share(end - start) } }),
    );
  }

  function Gutter({ scene: { headings, rows }, top }) {
    const heading = ([top, title, detail]) =>
      h("div", { className: "heading", style: { top }, title: `${title}, ${detail}` }, h("b", null, title), detail);
    const row = ([top, name]) => h("div", { className: "row", style: { top } }, name);
    return h("div", { className: "gutter", style: { top } }, ...headings.map(heading), ...rows.map(row));
  }

  function Timeline({ scene, titled }) {
    const parameters = address.use();
    const [start, end] = windowOf(parameters);
    const plot = React.useRef();
    const surface = React.useRef();
    const drag = React.useRef(null);
    const [tip, setTip] = React.useState(null);
    const [band, setBand] = React.useState(null);
    const { margin, height } = scene.figure.layout;

    React.useLayoutEffect(() => {
      const layout = { ...structuredClone(scene.figure.layout), width: plot.current.clientWidth };
      Plotly.react(plot.current, scene.figure.data, layout, { staticPlot: true });
    }, [scene]);

    // Until the server answers, the last picture is stretched to the new window.
    React.useLayoutEffect(() => {
      const stretch = (scene.end - scene.start) / (end - start);
      const shift = ((scene.start - start) / (end - start)) * surface.current.clientWidth;
      const moved = Math.abs(shift) > 0.5 || Math.abs(stretch - 1) > 1e-3;
      plot.current.classList.toggle("stretched", Math.abs(stretch - 1) > 1e-3);
      const transform = moved ? `translateX(${shift}px) scaleX(${stretch})` : "";
      plot.current.querySelector(".scatterlayer").style.transform = transform;
    }, [scene, start, end]);

    const marker = React.useRef();
    React.useEffect(() => void marker.current?.scrollIntoView({ block: "nearest" }), [scene.chosen]);

    function point(event) {
      const box = surface.current.getBoundingClientRect();
      const share = Math.max(0, Math.min(1, (event.clientX - box.left) / box.width));
      const time = start + share * (end - start);
      const x = ((time - scene.start) / (scene.end - scene.start)) * scene.width;
      const y = event.clientY - box.top - margin.t;
      return { share, time: Math.round(time), y, block: () => blockAt(scene, x, y) };
    }

    React.useEffect(() => {
      const [element, figure] = [surface.current, plot.current];
      function onWheel(event) {
        const box = element.getBoundingClientRect();
        const pixels = event.deltaMode ? 33 : 1;
        event.preventDefault();
        setTip(null);
        if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
          pan(((event.deltaX || event.deltaY) * pixels) / box.width);
        } else {
          zoom(Math.exp((-event.deltaY * pixels) / 250), (event.clientX - box.left) / box.width);
        }
      }
      element.addEventListener("wheel", onWheel, { passive: false });
      return () => Plotly.purge(figure);
    }, []);

    function choose(block) {
      if (!block) return deselect();
      const { layer, at } = block;
      const range = { call: null, since: layer.start?.[at] ?? null, until: layer.end?.[at] ?? null };
      address.go({ ...range, call: layer.call?.[at] ?? null, trace: scene.trace || null });
    }

    const handlers = {
      onPointerDown(event) {
        if (event.button) return;
        surface.current.setPointerCapture(event.pointerId);
        document.activeElement?.blur();
        const { time, share, y } = point(event);
        drag.current = { time, share, start, x: event.clientX, y: event.clientY, selects: event.shiftKey || y < 0, moved: false };
      },
      onPointerMove(event) {
        const [here, held] = [point(event), drag.current];
        shown.pointer = here.share;
        const block = !held && here.block();
        setTip(block && { block, x: event.clientX, y: event.clientY });
        if (held && !held.selects) document.getElementById("scroller").scrollTop -= event.movementY;
        if (!held || !(held.moved ||= Math.hypot(event.clientX - held.x, event.clientY - held.y) > 3)) return;
        if (held.selects) setBand([held.time, here.time]);
        else move(held.start + (held.share - here.share) * (end - start), end - start);
      },
      onPointerUp(event) {
        const [here, held] = [point(event), drag.current];
        drag.current = null;
        setBand(null);
        if (held && !held.moved) choose(here.block());
        if (held?.moved && held.selects) {
          const [since, until] = [held.time, here.time].sort((a, b) => a - b);
          address.go({ since, until, call: null, trace: scene.trace || null });
        }
      },
      onPointerLeave() {
        shown.pointer = 0.5;
        setTip(null);
      },
      onDoubleClick(event) {
        const block = point(event).block();
        if (!block) return zoom(4, point(event).share);
        const perPixel = (scene.end - scene.start) / scene.width;
        const [left, right] = [block.layer.left[block.at], block.layer.right[block.at]];
        move(scene.start + (left - (right - left) / 4) * perPixel, (right - left) * 1.5 * perPixel);
      },
    };

    const [since, until] = (band ?? [number(parameters.since, NaN), number(parameters.until, NaN)]).toSorted((a, b) => a - b);
    const percent = (time) => `${100 * Math.max(-0.1, Math.min(1.1, (time - start) / (end - start)))}%`;
    const edges = { left: percent(since), right: `calc(100% - ${percent(until)})` };
    return h(
      "div",
      { className: "timeline", style: { "--left": `${margin.l}px`, "--right": `${margin.r}px` } },
      titled && h("h2", null, scene.name),
      h(Strip, { scene, start, end }),
      h(
        "div",
        { className: "lanes", style: { height } },
        h("div", { ref: plot }),
        h(Gutter, { scene, top: margin.t }),
        scene.chosen !== null && h("div", { ref: marker, className: "marker", style: { top: margin.t + scene.chosen } }),
        h(
          "div",
          { ref: surface, className: tip ? "surface pointing" : "surface", ...handlers },
          scene.read !== null && h("div", { className: "unread", style: { left: percent(scene.read) } }, "still being read"),
          until >= since && h("div", { className: "band", style: edges }, h("span", null, duration(until - since))),
        ),
      ),
      tip && h(Tip, tip),
    );
  }

  widgets.Timelines = ({ data: { timelines } }) => {
    shown.whole = timelines[0]?.whole ?? timelines[0]?.length ?? 1;
    const each = timelines.map((scene) => h(Timeline, { key: scene.trace, scene, titled: "whole" in scene }));
    return h("div", { className: "timelines" }, each);
  };
})();
