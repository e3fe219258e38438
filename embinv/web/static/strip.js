// The film strip over all P, and saving it as a figure.

import { $, changed, complain, make, show, write } from "./dom.js";
import { ask } from "./server.js";
import { set, size, state, system } from "./state.js";

const BLANK = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'/%3E";

export function drawStrip(reel) {
  const { moves } = size();
  const strip = $("#strip");
  if (changed(strip, moves)) {
    const cell = (p) => make("button", { type: "button", onclick: () => set({ p }) }, make("img", { alt: "" }), make("b", {}, `P = ${p}`), make("span"));
    strip.replaceChildren(...moves.map(cell));
    strip.style.setProperty("--cell", moves.length > 16 ? "64px" : moves.length > 8 ? "88px" : "130px");
  }
  moves.forEach((p, i) => {
    const cell = strip.children[i];
    const frame = reel.frames.get(p);
    const accepted = frame?.similarity > system().thresholds[state.fmr];
    show(cell.firstChild, frame?.picture ?? BLANK);
    write(cell.lastChild, frame ? `${frame.similarity.toFixed(2)} ${accepted ? "✓" : "✕"}` : "…");
    cell.classList.toggle("accepted", accepted);
    cell.setAttribute("aria-pressed", p === state.p);
  });
  const done = moves.filter((p) => reel.frames.has(p)).length;
  const onDemand = state.attack === "seed-search";
  Object.assign($("#strip-progress"), { max: moves.length, value: done, className: onDemand || done === moves.length ? "done" : "" });
  write("#strip-about", onDemand ? "each P is a search of its own: choose one to run it" : "✓ accepted, ✕ rejected");
}

export async function saveFigure(face) {
  const { system: name, k, seed, attack, fmr } = state;
  write("#save-figure", "Drawing…");
  try {
    const href = await ask("figure", { system: name, k, seed, attack, fmr, face: face.face });
    make("a", { href, download: `embinv-k${k}-seed${seed}.png` }).click();
  } catch (error) {
    complain(error);
  }
  write("#save-figure", "Save figure");
}
