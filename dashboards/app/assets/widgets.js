// Draws what widgets.py describes. Text from a trace is only ever a child of an element.
"use strict";
window.urtrace ??= { widgets: {} };

(() => {
  const h = React.createElement;
  const { address, widgets } = urtrace;

  urtrace.Widget = (props) => h(widgets[props.kind], props);

  function follow(to) {
    return (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      event.stopPropagation();
      address.go(to);
    };
  }

  // The address changes under a link, so its own is made again when someone reaches for it.
  function anchor(to, props, ...children) {
    const refresh = (event) => event.currentTarget.setAttribute("href", address.after(to));
    const handlers = { onClick: follow(to), onPointerEnter: refresh, onFocus: refresh };
    return h("a", { href: address.after(to), ...handlers, ...props }, ...children);
  }

  function cell(value) {
    if (Array.isArray(value)) return h("span", { className: "cells" }, ...value.map(apart));
    if (value === null || typeof value !== "object") return value;
    const props = { className: value.style, title: value.full ?? (value.text.length > 48 ? value.text : undefined) };
    if (value.bar !== undefined) props.style = { "--share": `${value.bar * 100}%` };
    const swatch = value.fill !== undefined && h("i", { className: "swatch", style: { background: value.fill } });
    return value.to ? anchor(value.to, props, swatch, value.text) : h("span", props, swatch, value.text);
  }

  const apart = (value) => (typeof value === "string" ? h("span", null, value) : cell(value));

  widgets.Line = ({ data }) => h("div", { className: `line ${data.style}` }, ...data.cells.map(apart));

  widgets.Facts = ({ data }) =>
    h("dl", null, ...data.pairs.flatMap(([name, value]) => [h("dt", null, name), h("dd", null, cell(value))]));

  widgets.Tiles = ({ data }) =>
    h(
      "div",
      { className: "tiles" },
      ...data.tiles.map(({ name, value, below, style, to }) =>
        anchor(to, { className: "card tile" }, h("h2", null, name), h("b", { className: style }, value), h("span", null, below)),
      ),
    );

  widgets.Findings = ({ data }) =>
    h(
      "ul",
      { className: "findings" },
      ...data.findings.map(({ badge, rule, message, advice, detail, links }) =>
        h(
          "li",
          null,
          cell(badge),
          h("div", null, h("p", null, h("b", null, rule), " ", message.text), h("p", { className: "faint" }, advice.text), detail && h("pre", null, detail)),
          cell(links),
        ),
      ),
    );

  function Heading({ name, style, sortable }) {
    const { sort, descending } = address.use();
    const key = name.toLowerCase();
    if (!sortable.includes(key)) return h("th", { className: style }, name);
    const inTime = key === "start" || key === "created";
    const sorted = sort === key || (!sort && inTime);
    const down = sorted ? !descending : style === "number" && !inTime;
    const order = sorted ? (descending ? "descending" : "ascending") : undefined;
    const to = { sort: key, descending: down ? 1 : null, first: null };
    return h("th", { className: style, "aria-sort": order }, anchor(to, null, name));
  }

  widgets.Table = ({ data: { columns, rows, sortable } }) => {
    const heads = columns.map(([name, style]) => h(Heading, { name, style, sortable }));
    const body = rows.map(({ cells, to, chosen }) => {
      const onKeyDown = (event) => event.key === "Enter" && event.target === event.currentTarget && address.go(to);
      const props = to ? { onClick: follow(to), onKeyDown, tabIndex: 0 } : {};
      const data = cells.map((value, at) => h("td", { className: columns[at][1] }, cell(value)));
      return h("tr", { className: chosen ? "chosen" : undefined, ...props }, ...data);
    });
    return h("table", null, h("thead", null, h("tr", null, ...heads)), h("tbody", null, ...body));
  };

  const set = (parameter, value) => address.go({ [parameter]: value, first: null, lane: null }, { replace: true });

  widgets.Field = ({ data: { parameter, name, hint, style } }) => {
    const value = address.use()[parameter] ?? "";
    const onChange = (event) => set(parameter, event.target.value);
    return h("label", null, name, h("input", { type: "search", className: style, placeholder: hint, spellCheck: false, value, onChange }));
  };

  widgets.Tick = ({ data: { parameter, name } }) => {
    const checked = address.use()[parameter] === "1";
    const onChange = () => set(parameter, checked ? null : 1);
    return h("label", null, h("input", { type: "checkbox", checked, onChange }), name);
  };

  widgets.Menu = ({ data: { parameter, name, options } }) => {
    const value = address.use()[parameter] ?? "";
    const onChange = (event) => set(parameter, event.target.value);
    const items = options.map(([key, words]) => h("option", { value: key }, words));
    return h("label", null, name, h("select", { value, onChange }, ...items));
  };

  widgets.Plot = ({ data: { figure } }) => {
    const element = React.useRef();
    React.useEffect(() => {
      const config = { displayModeBar: false, responsive: true, showTips: false };
      const draw = () => Plotly.react(element.current, figure.data, structuredClone(figure.layout), config);
      urtrace.plotly().then(() => element.current && draw());
    }, [figure]);
    React.useEffect(() => {
      const plot = element.current;
      return () => window.Plotly?.purge(plot);
    }, []);
    return h("div", { ref: element, className: "plot", style: { height: figure.layout.height } });
  };
})();
