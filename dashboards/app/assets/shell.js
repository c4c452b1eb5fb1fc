// Asks the server for the view in the address: one request at a time, and always the newest view.
"use strict";
window.urtrace ??= { widgets: {} };

// Plotly takes about a second to start, which the overview's first picture does not wait for.
urtrace.plotly = () =>
  (urtrace.loading ??= new Promise((onload) => {
    const src = document.getElementById("plotly").href;
    const load = () => document.head.append(Object.assign(document.createElement("script"), { src, onload }));
    requestAnimationFrame(() => setTimeout(load));
  }));

urtrace.widgets.Shell = function Shell({ data, setProps }) {
  const { address } = urtrace;
  const POLL_MS = 500;
  const PATIENCE_MS = 8000;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const theme = () => {
    const asked = address.now().theme;
    return ["light", "dark"].includes(asked) ? asked : dark.matches ? "dark" : "light";
  };
  const state = React.useRef({ serial: 0, waiting: false, stale: false, timer: 0 }).current;
  const [silent, setSilent] = React.useState(false);
  address.use();
  document.documentElement.dataset.theme = theme();

  function ask(polling) {
    if (polling !== true) document.body.setAttribute("aria-busy", "true");
    state.stale = state.waiting;
    const needsPlotly = ["timeline", "compare"].includes(address.now().page);
    if (needsPlotly && !window.Plotly) return void urtrace.plotly().then(ask);
    if (state.waiting) return;
    Object.assign(state, { waiting: true, asked: performance.now() });
    clearTimeout(state.timer);
    state.timer = setTimeout(() => {
      setSilent(true);
      state.waiting = false;
      ask();
    }, PATIENCE_MS);
    const parameters = { ...address.now(), theme: theme(), width: innerWidth };
    setProps({ view: { serial: ++state.serial, parameters, digests: state.digests ?? null } });
  }

  React.useEffect(() => {
    address.subscribe(ask);
    addEventListener("resize", ask);
    dark.addEventListener("change", ask);
    ask();
  }, []);

  React.useLayoutEffect(() => {
    if (data.serial !== state.serial || !data.serial) return;
    if (document.body.dataset.page !== data.page) document.getElementById("scroller").scrollTop = 0;
    document.body.dataset.page = data.page;
    document.title = `${data.title} · urtrace`;
  }, [data]);

  React.useEffect(() => {
    if (data.serial !== state.serial || !state.waiting) return;
    clearTimeout(state.timer);
    setSilent(false);
    Object.assign(state, { waiting: false, digests: data.digests });
    if (state.stale) return ask();
    urtrace.plotly();
    // Looking again must leave the server most of its time for reading.
    const pause = Math.max(POLL_MS, 2 * (performance.now() - state.asked));
    if (data.busy) state.timer = setTimeout(ask, Math.min(pause, 4 * POLL_MS), true);
    document.body.dataset.reading = data.busy;
    document.body.setAttribute("aria-busy", "false");
  }, [data]);

  const h = React.createElement;
  const other = theme() === "dark" ? "light" : "dark";
  return h(
    "div",
    { className: "line" },
    silent && h("span", { className: "badge error" }, "The server does not answer"),
    h("button", { className: "button", onClick: () => address.go({ theme: other }) }, `Use ${other} theme`),
  );
};
