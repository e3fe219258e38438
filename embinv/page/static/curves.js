// Explore's two plots: the DET curves, and RSR against P. The figures come from the server; here they are marked.

import { $, changed, fmrName, percent, write } from "./dom.js";
import { isDark, plot } from "./plots.js";
import { howToMeasure, size, sizes, state, system } from "./state.js";

function detAbout() {
  const { k, fmr, whiten } = state;
  const rate = (whiten ? size().whitened : size())?.fnmr?.[fmr];
  if (!rate) return howToMeasure();
  const plain = percent(system().fnmr[fmr].value, 1);
  return `◆ With K = ${k}${whiten ? " and whitening" : ""}, a recogniser that lets in ${fmrName(fmr)} of strangers turns away ${percent(rate.value, 1)} of genuine attempts. With no protection that is ${plain}.`;
}

/** The server's figure, with the curve of this K in bold and its operating point marked. */
function marked(k) {
  const { data, layout } = system().det;
  const { spec, colour: color, whitened, fnmr } = system().sizes[k];
  const extra = state.whiten && whitened ? [whitened.curve] : [];
  const width = ({ meta }) => (meta === (extra[0]?.meta ?? spec) ? 4.5 : 1.5);
  const curves = [...data, ...extra].map((curve) => ({ ...curve, line: { ...curve.line, width: width(curve) } }));
  const rate = (extra.length ? whitened.fnmr : fnmr)?.[state.fmr];
  const marker = { symbol: "diamond", size: 13, color, line: { width: 1.5, color: isDark() ? "#fff" : "#000" } };
  const point = rate && { x: [Number(state.fmr)], y: [rate.value], mode: "markers", marker, hoverinfo: "skip" };
  return { data: point ? [...curves, point] : curves, layout };
}

export function drawDet() {
  const { det, description, measuredOn } = system();
  const box = $("#det-plot");
  if (!changed(box, state.system, state.k, state.fmr, state.whiten, isDark())) return;
  write("#system-about", `${state.system}: ${description}`);
  $("#det-source").hidden = !det;
  $("#det-lfw").hidden = measuredOn !== "LFW";
  write("#det-data", measuredOn === "LFW" ? "" : (measuredOn ?? ""));
  write("#det-about", detAbout());
  box.hidden = $("#det-legend").hidden = !det;
  if (!det) return;
  plot(box, marked(state.k), $("#det-legend"), sizes().map(marked));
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
  write("#rsr-source", figure ? `on ${system().measuredOn}` : "");
  if (!figure) return write("#rsr-about", howToMeasure());
  if (changed(box, state.system, state.k, state.fmr, isDark())) {
    const likely = sizes().map((k) => system().sizes[k].rsr[state.fmr]);
    plot(box, figure, $("#rsr-legend"), likely);
  }
  if (moved === undefined) return write("#rsr-about", "");
  // The point is an element of its own, because a Plotly redraw would take longer than a frame.
  const [rate, chance] = figure.data.map(({ y }) => y[size().moves.indexOf(moved)]);
  const differs = state.attack !== "direct" ? "another attacker" : state.whiten && "no whitening";
  const elsewhere = differs ? `This plot is for ${differs}, so its rate is not the one above. ` : "";
  const { margin, xaxis, yaxis } = figure.layout;
  const place = (value, [low, high], start, end) =>
    `calc(${start}px + (100% - ${start + end}px) * ${(value - low) / (high - low)})`;
  $("#rsr-point").style.left = place(moved, xaxis.range, margin.l, margin.r);
  $("#rsr-point").style.bottom = place(rate, yaxis.range, margin.b, margin.t);
  write(
    "#rsr-about",
    `${elsewhere}○ At P = ${moved}, the paper's attacker wins for ${percent(rate, 1)} of ${figure.data[0].meta} faces. A deployed shuffle gives this P ${odds(chance)}.`,
  );
}
