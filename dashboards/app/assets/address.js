// The address holds the whole view. Widgets change it, and the Shell asks the server for it.
"use strict";
window.urtrace ??= { widgets: {} };

urtrace.address = (() => {
  // What a move to another page keeps.
  const KEPT = ["token", "theme", "trace", "start", "end", "call"];
  const listeners = new Set();
  let search = location.search;
  let writing = 0;

  function after(changes) {
    const parameters = new URLSearchParams(search);
    const page = parameters.get("page") ?? "overview";
    if (changes.page && (changes.page !== page || !("call" in changes))) {
      for (const key of [...parameters.keys()]) if (!KEPT.includes(key)) parameters.delete(key);
    }
    for (const [key, value] of Object.entries(changes)) {
      if (value === null || value === "") parameters.delete(key);
      else parameters.set(key, value);
    }
    return `?${parameters}`;
  }

  function show(next) {
    search = next;
    listeners.forEach((listener) => listener());
  }

  // A gesture changes the view more often than a browser lets a page write its history.
  function write() {
    clearTimeout(writing);
    writing = 0;
    if (search !== location.search) history.replaceState(null, "", search);
  }

  function go(changes, { replace = false } = {}) {
    const next = after(changes);
    if (next === search) return;
    if (replace) {
      writing ||= setTimeout(write, 120);
    } else {
      write();
      history.pushState(null, "", next);
    }
    show(next);
  }

  function subscribe(listener) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }

  const now = () => Object.fromEntries(new URLSearchParams(search));
  function use() {
    React.useSyncExternalStore(subscribe, () => search);
    return now();
  }

  addEventListener("popstate", () => show(location.search));
  return { after, go, now, subscribe, use };
})();
