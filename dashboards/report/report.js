"use strict";
const dark = matchMedia("(prefers-color-scheme: dark)");
const theme = () => (dark.matches ? "dark" : "light");
document.documentElement.dataset.theme = theme();

async function unpack(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

addEventListener("DOMContentLoaded", async () => {
  const [library, text] = await Promise.all([unpack("library"), unpack("figures")]);
  document.head.append(Object.assign(document.createElement("script"), { textContent: library }));
  const figures = JSON.parse(text);
  const draw = (place, figure) =>
    Plotly.newPlot(place, { ...structuredClone(figure), config: { displayModeBar: false, responsive: true } });

  async function drawTimeline() {
    const place = document.querySelector("#timeline .plot");
    if (!place) return;
    const asked = Number(location.hash.match(/^#view-(\d+)$/)?.[1] ?? 0);
    const view = asked < figures.more.length ? asked : 0;
    document.querySelectorAll(".tabs a").forEach((tab, n) => (tab.ariaCurrent = n === view));
    document.querySelectorAll(".caption").forEach((caption, n) => (caption.hidden = n !== view));
    const more = figures.more[view];
    document.getElementById("more-lanes").textContent = more ? `Lanes left out: ${more}.` : "";
    await draw(place, figures.timelines[theme()][view]);
    place.dataset.view = view;
  }

  async function drawAll() {
    document.documentElement.dataset.theme = theme();
    await drawTimeline();
    for (const place of document.querySelectorAll("[data-chart]")) {
      await draw(place, figures.charts[theme()][place.dataset.chart]);
    }
    document.body.dataset.drawn = theme();
  }

  addEventListener("hashchange", drawTimeline);
  dark.addEventListener("change", drawAll);
  await drawAll();
});
