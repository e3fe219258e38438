// The original, the rows of blocks and the reconstruction.

import { drawNumbers, drawRow, drawWires } from "./blocks.js";
import { $, changed, show, write } from "./dom.js";
import { config } from "./state.js";
import { verdictOf } from "./verdict.js";

const KNOWS = { template: "the template", pairs: "the template and leaked pairs", key: "the template and the seed" };

function attackerSays({ attack, confident, restored, search_seconds, seed_search, settings }) {
  if (attack === "direct" && settings.whiten)
    return "The attacker undoes the whitening, which is no secret, and leaves the blocks as they lie.";
  const does = config.attacks[attack].summary.replace(/^./, (letter) => `The attacker ${letter.toLowerCase()}`);
  if (search_seconds === undefined) return does;
  const time =
    search_seconds < 1 ? `${Math.max(1, Math.round(1000 * search_seconds))} ms` : `${search_seconds.toFixed(1)} s`;
  const belief = `${confident ? "is sure of" : "doubts"} this order, which is ${restored ? "right" : "wrong"}`;
  if (!seed_search) return `${does} After ${time} it ${belief}.`;
  const { tried, seeds_a_second, cost_32_bit, cost_128_bit } = seed_search;
  return `It tried ${tried.toLocaleString("en")} seeds in ${time}, and ${belief}. At ${seeds_a_second.toLocaleString("en")} a second, all 32-bit seeds take ${cost_32_bit}, and all 128-bit ones ${cost_128_bit}.`;
}

let slide;

function drawGuess({ permutation, arrangement }) {
  const draw = (order) => drawRow($("#row-guess"), order, "What the attacker inverts");
  clearTimeout(slide);
  draw(permutation);
  if (String(arrangement) !== String(permutation)) slide = setTimeout(draw, 300, arrangement);
}

export function drawOriginal(face) {
  show($("#original"), face.face);
  write("#credit", face.credit ? `${face.title} (${face.credit})` : face.title);
}

export function drawPipeline(frame, embedding) {
  const count = frame.permutation.length;
  const invented =
    verdictOf(frame).accepted === false && !frame.unsettled
      ? "This is an invented stranger."
      : "Hair, background and expression are invented.";
  show($("#reconstruction"), frame.picture);
  write("#embedding-about", `${count * frame.block_size} numbers in ${count} blocks`);
  write("#template-about", frame.moved ? `${frame.moved} blocks out of place` : "nothing has moved");
  write("#guess-about", attackerSays(frame));
  write("#rebuilt-about", `From ${KNOWS[frame.knows]}. ${invented}`);
  $("#row-guess").style.visibility = config.attacks[frame.attack].ordersBlocks ? "" : "hidden";
  if (changed($("#blocks"), frame.permutation, frame.arrangement, frame.seed, frame.attack)) drawBlocks(frame);
  if (changed($("#wires"), embedding.slice(0, 4), count)) drawNumbers($("#blocks"), embedding, count);
}

function drawBlocks(frame) {
  drawRow($("#row-embedding"), [...frame.permutation.keys()], "The embedding");
  drawRow($("#row-template"), frame.permutation, "The stored template");
  drawWires($("#wires"), frame.permutation);
  drawGuess(frame);
}
