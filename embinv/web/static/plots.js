// The DET curves and RSR against P. The figures come from the server; here they are themed and marked.

import { $, changed, complain, fmrName, make, percent, write } from "./dom.js";
import { address } from "./server.js";
import { size, state, system } from "./state.js";

let plotly;
const loadPlotly = () =>
  (plotly ??= new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("The plots could not be loaded. Load the page again."));
    document.head.append(make("script", { src: address("plotly.js"), onload: () => resolve(window.Plotly), onerror }));
  }));

export const isDark = () => document.body.classList.contains("dark");

// Plotly holds the page up for many frames, so it waits until the face is painted and the slider has come to rest.
const REST_MS = 150;
const waiting = new WeakMap();

export function plot(box, figure) {
  clearTimeout(waiting.get(box)?.timer);
  waiting.set(box, { figure, timer: setTimeout(plotNow, REST_MS, box, figure) });
}

async function plotNow(box, figure) {
  const library = await loadPlotly().catch(complain);
  if (!library || !box.isConnected || waiting.get(box).figure !== figure) return;
  if (!box.offsetParent) return plot(box, figure); // A hidden box has no size to fit.
  const { color, fontFamily: family } = getComputedStyle(box);
  const themed = { ...structuredClone(figure.layout), font: { color, family, size: 11 } };
  library.react(box, figure.data, themed, { displayModeBar: false, responsive: true });
}

const howToMeasure = () => `No results yet. Make them with: embinv evaluate ${state.system} --save`;

export function drawDet() {
  const { det, results, description } = system();
  const box = $("#det-plot");
  if (!changed(box, state.system, state.k, state.fmr, isDark())) return;
  const threshold = `The protected system's threshold at K = ${state.k} and FMR ${fmrName(state.fmr)} is ${size().thresholds[state.fmr].toFixed(2)}.`;
  write("#system-about", `${state.system}: ${description}`);
  box.hidden = !det;
  if (!det) return write("#det-about", `${threshold} ${howToMeasure()}`);
  const fnmr = (condition) => results.verification[condition].fnmr[state.fmr].value;
  write("#det-about", `◆ ${threshold} It turns away ${percent(fnmr(state.k), 1)} of genuine attempts, against ${percent(fnmr("unprotected"), 1)} unprotected.`);
  const lines = det.data.map((line) => ({ ...line, line: { ...line.line, width: line.meta === String(state.k) ? 4.5 : 1.5 } }));
  const marker = { symbol: "diamond", size: 13, color: size().colour, line: { width: 1.5, color: isDark() ? "#fff" : "#000" } };
  const point = { x: [Number(state.fmr)], y: [fnmr(state.k)], mode: "markers", marker, showlegend: false, hoverinfo: "skip" };
  plot(box, { data: [...lines, point], layout: det.layout });
}

export function drawRsr(frame) {
  const figure = size().rsr?.[state.fmr];
  const box = $("#rsr-plot");
  box.hidden = $("#rsr-point").hidden = !figure;
  if (!figure) return write("#rsr-about", howToMeasure());
  if (changed(box, state.system, state.k, state.fmr, isDark())) plot(box, structuredClone(figure));
  // The point is an element of its own, because a Plotly redraw would take longer than a frame.
  const rate = system().results.complexity[state.k][frame.moved].rsr[state.fmr];
  const { margin, xaxis, yaxis } = figure.layout;
  const place = (value, [low, high], start, end) => `calc(${start}px + (100% - ${start + end}px) * ${(value - low) / (high - low)})`;
  $("#rsr-point").style.left = place(frame.moved, xaxis.range, margin.l, margin.r);
  $("#rsr-point").style.bottom = place(rate.value, yaxis.range, margin.b, margin.t);
  const chance = figure.data[1].y[size().moves.indexOf(frame.moved)];
  const odds = chance >= 0.01 ? `${percent(chance)} of the time` : chance > 1e-9 ? `once in ${Math.round(1 / chance).toLocaleString("en")}` : "less than once in a billion";
  write("#rsr-about", `○ At P = ${frame.moved}, ${percent(rate.value, 1)} of ${rate.n} faces are accepted. A deployed shuffle gives this P ${odds}.`);
}
