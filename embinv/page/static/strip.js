// The film strip over all P, and saving it as a figure.

import { $, changed, fmrName, make, show, write } from "./dom.js";
import { INVENTED, outcome, saveFigure } from "./figure.js";
import { everyP, onDemand } from "./frames.js";
import { set, state, system } from "./state.js";
import { verdictOf } from "./verdict.js";

const BLANK = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==";
const ACROSS = 9;
const label = (p) => (p === "random" ? "Deployed" : `P = ${p}`);

export function drawStrip(reel) {
  const moves = everyP();
  const strip = $("#strip");
  if (changed(strip, moves)) {
    const parts = (p) => [make("img", { alt: "" }), make("b", {}, label(p)), make("span")];
    strip.replaceChildren(
      ...moves.map((p) => make("button", { type: "button", onclick: () => set({ p }) }, ...parts(p))),
    );
    strip.style.setProperty("--cell", moves.length > 17 ? "64px" : moves.length > 9 ? "88px" : "130px");
  }
  for (const [i, p] of moves.entries()) {
    const cell = strip.children[i];
    const frame = reel.frames.get(p);
    const { score, accepted } = frame ? verdictOf(frame) : { score: onDemand() ? "not run" : "…" };
    show(cell.firstChild, frame?.picture ?? BLANK);
    write(cell.lastChild, accepted === undefined ? score : `${score} ${accepted ? "✓" : "✕"}`);
    cell.classList.toggle("accepted", Boolean(accepted));
    cell.setAttribute("aria-pressed", p === state.p);
  }
  const done = moves.filter((p) => reel.frames.has(p)).length;
  const complete = onDemand() ? reel.frames.has(state.p) : done === moves.length;
  Object.assign($("#strip-progress"), { max: moves.length, value: done, className: complete ? "done" : "" });
  $("#save-figure").disabled = !complete;
  write(
    "#strip-title",
    state.attack === "direct" ? "The face fades as P rises" : `What ${state.attack} rebuilds at each P`,
  );
  write("#strip-about", onDemand() ? "each P is an attack of its own: choose one to run it" : "✓ accepted, ✕ rejected");
}

export function saveStrip(reel) {
  const { k, seed, attack, fmr, whiten } = state;
  const tiles = [{ picture: reel.face.face, title: "Original" }];
  for (const p of everyP().filter((moved) => reel.frames.has(moved))) {
    const frame = reel.frames.get(p);
    const verdict = verdictOf(frame);
    const title = p === "random" ? `Deployed: P = ${frame.moved}` : label(p);
    tiles.push({
      picture: frame.picture,
      title,
      lines: [outcome(verdict)],
      accepted: verdict.accepted,
      current: p === state.p,
    });
  }
  const rows = Array.from({ length: Math.ceil(tiles.length / ACROSS) }, (_, row) =>
    tiles.slice(row * ACROSS, (row + 1) * ACROSS),
  );
  const threshold = `${system().metric === "cosine" ? "threshold" : "distance limit"} ${verdictOf(reel.frames.get(state.p)).threshold ?? "unknown"} at FMR ${fmrName(fmr)}`;
  const settings = `${state.system}, K = ${k}${whiten ? ", whitened" : ""}, seed ${seed}, attacker ${attack}, ${threshold}`;
  return saveFigure(
    rows,
    [settings, INVENTED],
    [state.system, reel.face.name, `k${k}`, `p${state.p}`, `seed${seed}`, attack, whiten && "whitened", `fmr${fmr}`],
  );
}
