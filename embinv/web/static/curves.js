// Explore's two plots: the DET curves, and RSR against P. The figures come from the server; here they are marked.

import { $, changed, fmrName, percent, write } from "./dom.js";
import { howToMeasure, measuredHere, shuffleRow } from "./measured.js";
import { isDark, plot } from "./plots.js";
import { size, sizes, state, system } from "./state.js";

function detAbout(whitened) {
  const { k, fmr } = state;
  const turnedAway = (condition) => percent(system().results.verification[condition].fnmr[fmr].value, 1);
  const threshold = size().thresholds[fmr];
  if (state.whiten) {
    if (!whitened) return howToMeasure();
    return `Whitened, at K = ${k} and FMR ${fmrName(whitened.fmr)}, it turns away ${percent(whitened.fnmr, 1)} of genuine attempts.`;
  }
  if (threshold === undefined) return howToMeasure();
  const level = `The protected system's threshold at K = ${k} and FMR ${fmrName(fmr)} is ${threshold.toFixed(2)}.`;
  if (!measuredHere()) return `${level} ${howToMeasure()}`;
  return `◆ ${level} It turns away ${turnedAway(k)} of genuine attempts, against ${turnedAway("unprotected")} unprotected.`;
}

function detFigure(k, whitened) {
  const { det, results } = system();
  const color = system().sizes[k].colour;
  const width = (line) => (line.meta === String(k) && !whitened ? 4.5 : 1.5);
  const data = det.data.map((line) => ({ ...line, line: { ...line.line, width: width(line) } }));
  if (whitened) {
    const { fmr: x, fnmr: y } = whitened.det;
    data.push({ x, y, mode: "lines", name: `K = ${k}, whitened`, line: { color, width: 4.5 } });
  } else if (measuredHere()) {
    const marker = { symbol: "diamond", size: 13, color, line: { width: 1.5, color: isDark() ? "#fff" : "#000" } };
    const y = [results.verification[k].fnmr[state.fmr].value];
    data.push({ x: [Number(state.fmr)], y, mode: "markers", marker, hoverinfo: "skip" });
  }
  return { data, layout: det.layout };
}

export function drawDet() {
  const { det, description, measuredOn } = system();
  const box = $("#det-plot");
  const whitened = state.whiten ? shuffleRow() : undefined;
  if (!changed(box, state.system, state.k, state.fmr, state.whiten, Boolean(whitened), isDark())) return;
  write("#system-about", `${state.system}: ${description}`);
  write("#det-source", det ? `DET curves on ${measuredOn}` : "");
  write("#det-about", detAbout(whitened));
  box.hidden = $("#det-legend").hidden = !det;
  if (!det) return;
  const likely = state.whiten ? [] : sizes().map((k) => detFigure(k));
  plot(box, detFigure(state.k, whitened), $("#det-legend"), likely);
}

function odds(chance) {
  if (chance >= 0.01) return `${percent(chance)} of the time`;
  return chance > 1e-9 ? `once in ${Math.round(1 / chance).toLocaleString("en")}` : "less than once in a billion";
}

export function drawRsr(frame) {
  const figure = size().rsr?.[state.fmr];
  const box = $("#rsr-plot");
  const moved = state.p === "random" ? frame?.moved : state.p;
  box.hidden = $("#rsr-legend").hidden = !figure;
  $("#rsr-point").hidden = !figure || moved === undefined;
  write("#rsr-source", figure ? `on ${system().measuredOn}, by the direct attacker, not whitened` : "");
  if (!figure) return write("#rsr-about", howToMeasure());
  if (changed(box, state.system, state.k, state.fmr, isDark())) {
    const likely = sizes().map((k) => system().sizes[k].rsr[state.fmr]);
    plot(box, figure, $("#rsr-legend"), likely);
  }
  if (moved === undefined) return write("#rsr-about", "");
  // The point is an element of its own, because a Plotly redraw would take longer than a frame.
  const rate = system().results.complexity[state.k][moved].rsr[state.fmr];
  const { margin, xaxis, yaxis } = figure.layout;
  const place = (value, [low, high], start, end) =>
    `calc(${start}px + (100% - ${start + end}px) * ${(value - low) / (high - low)})`;
  $("#rsr-point").style.left = place(moved, xaxis.range, margin.l, margin.r);
  $("#rsr-point").style.bottom = place(rate.value, yaxis.range, margin.b, margin.t);
  const chance = odds(figure.data[1].y[size().moves.indexOf(moved)]);
  write(
    "#rsr-about",
    `○ At P = ${moved}, ${percent(rate.value, 1)} of ${rate.n} faces are accepted. A deployed shuffle gives this P ${chance}.`,
  );
}
