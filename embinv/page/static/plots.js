// Plotly figures, in the page's theme and with a legend that wraps as text does.

import { recovered } from "./connection.js";
import { $$, make } from "./dom.js";
import { isSliding, REST_MS } from "./rest.js";
import { address } from "./transport.js";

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

const wanted = new WeakMap(); // for a box, its figures as JSON: the one to show, and then the likely ones
const keys = new WeakMap(); // for a layer, the figure that it holds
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

/** Each figure has a layer of its own, so one that is drawn already shows at once. */
function showFirst(box) {
  const [first] = wanted.get(box).jobs.keys();
  if (![...box.children].some((layer) => keys.get(layer) === first)) return;
  for (const layer of [...box.children]) {
    layer.classList.toggle("shown", keys.get(layer) === first);
    if (wanted.get(box).jobs.has(keys.get(layer))) continue;
    window.Plotly.purge(layer);
    layer.remove();
  }
}

/**
 * With a `legend` element the plot keeps fixed margins, so that marks can be laid over it.
 * The `likely` figures are drawn ahead, unseen.
 */
export function plot(box, figure, legend, likely = []) {
  legend?.replaceChildren(...figure.data.filter(({ name }) => name).map(legendEntry));
  const job = ({ data, layout }) => {
    const fixed = legend && { showlegend: false, margin: { ...layout.margin, autoexpand: false } };
    return JSON.stringify({ data, layout: { ...layout, ...fixed }, dark: isDark() });
  };
  box.classList.add("plot");
  clearTimeout(wanted.get(box)?.timer);
  wanted.set(box, { jobs: new Set([figure, ...likely].map(job)) });
  showFirst(box);
  drawLater(box);
}

/** Plotly holds the page up for many frames, so it waits until the face is painted and the slider has come to rest. */
function drawLater(box) {
  wanted.get(box).timer = setTimeout(drawNext, REST_MS, box, wanted.get(box));
}

/** Plotly refers to its clip paths by the page's full address, which changes with every setting. */
function localiseClips(layer) {
  for (const part of $$("[clip-path]", layer)) {
    part.setAttribute("clip-path", part.getAttribute("clip-path").replace(/url\(.*#([\w-]+).*/, "url(#$1)"));
  }
}

async function drawNext(box, wish) {
  plotly ??= fetchPlotly();
  const library = await plotly;
  const drawn = [...box.children].map((layer) => keys.get(layer));
  const job = [...wish.jobs].find((one) => !drawn.includes(one));
  if (!job || !box.isConnected || wanted.get(box) !== wish) return;
  drawLater(box);
  if (!box.offsetParent || isSliding()) return; // A hidden box has no size to fit.
  const { color, fontFamily: family } = getComputedStyle(box);
  const { data, layout } = JSON.parse(job);
  const layer = box.appendChild(make("div"));
  keys.set(layer, job);
  // Plotly would take a swipe for itself, and the page would not scroll.
  const settings = { displayModeBar: false, responsive: true, staticPlot: matchMedia("(any-pointer: coarse)").matches };
  await library.newPlot(layer, data, { ...layout, dragmode: false, font: { color, family, size: 11 } }, settings);
  localiseClips(layer);
  layer.on("plotly_afterplot", () => localiseClips(layer));
  showFirst(box);
}
