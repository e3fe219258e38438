// Plotly figures, in the page's theme and with a legend that wraps as text does.

import { $$, make } from "./dom.js";
import { address, recovered } from "./server.js";

async function fetchPlotly() {
  const load = () =>
    new Promise((onload, onerror) =>
      document.head.append(make("script", { src: address("plotly.js"), onload, onerror })),
    );
  while (!window.Plotly) await load().catch(() => recovered());
  return window.Plotly;
}

let plotly;
export const isDark = () => document.body.classList.contains("dark");

// Plotly holds the page up for many frames, so it waits until the face is painted and the slider has come to rest.
const REST_MS = 250;
const waiting = new WeakMap();
const DASHES = { dash: "6 4", dot: "2 3", dashdot: "7 3 2 3", longdash: "11 4" };

function legendEntry({ name, line, marker }) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const stroke = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  stroke.setAttribute("d", "M0,6H26");
  const strokeWidth = line ? Math.min(line.width, 3.5) : 10;
  Object.assign(stroke.style, {
    stroke: (line ?? marker).color,
    strokeWidth,
    strokeDasharray: DASHES[line?.dash] ?? "",
  });
  return make("li", {}, svg, name);
}

/** With a `legend` element the plot keeps fixed margins, so that marks can be laid over it. */
export function plot(box, figure, legend) {
  legend?.replaceChildren(...figure.data.filter(({ name }) => name).map(legendEntry));
  const fixed = legend && { showlegend: false, margin: { ...figure.layout.margin, autoexpand: false } };
  const job = { data: figure.data, layout: { ...figure.layout, ...fixed } };
  clearTimeout(waiting.get(box)?.timer);
  job.timer = setTimeout(plotNow, REST_MS, box, job);
  waiting.set(box, job);
}

/** Plotly refers to its clip paths by the page's full address, which changes with every setting. */
function localiseClips(box) {
  for (const part of $$("[clip-path]", box)) {
    part.setAttribute("clip-path", part.getAttribute("clip-path").replace(/url\(.*#([\w-]+).*/, "url(#$1)"));
  }
}

async function plotNow(box, job) {
  plotly ??= fetchPlotly();
  const library = await plotly;
  if (!box.isConnected || waiting.get(box) !== job) return;
  if (!box.offsetParent) {
    job.timer = setTimeout(plotNow, REST_MS, box, job); // A hidden box has no size to fit.
    return;
  }
  const { color, fontFamily: family } = getComputedStyle(box);
  const isNew = !box.on;
  const layout = { ...structuredClone(job.layout), font: { color, family, size: 11 } };
  await library.react(box, job.data, layout, { displayModeBar: false, responsive: true });
  localiseClips(box);
  if (isNew) box.on("plotly_afterplot", () => localiseClips(box));
}
