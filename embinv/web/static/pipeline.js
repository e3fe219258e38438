// The original, the rows of blocks and the reconstruction.

import { drawRow, drawWires } from "./blocks.js";
import { $, changed, show, write } from "./dom.js";
import { config } from "./state.js";

function attackerSays({ attack, confident, restored, search_seconds, seed_search }) {
  if (search_seconds === undefined) return `The attacker ${config.attacks[attack].toLowerCase()}:`;
  const time = search_seconds < 1 ? `${Math.max(1, Math.round(1000 * search_seconds))} ms` : `${search_seconds.toFixed(1)} s`;
  const outcome = `After ${time} the attacker ${confident ? "is sure of" : "doubts"} this order, which is ${restored ? "right" : "wrong"}.`;
  if (!seed_search) return outcome;
  const { seeds_a_second, cost_32_bit, cost_128_bit } = seed_search;
  return `${outcome} At ${seeds_a_second.toLocaleString("en")} seeds a second, 32 bits take ${cost_32_bit} and 128 bits ${cost_128_bit}.`;
}

let slide;

function drawGuess({ permutation, arrangement, attack }) {
  const draw = (order) => drawRow($("#row-guess"), order, "What the attacker inverts");
  clearTimeout(slide);
  draw(permutation);
  if (attack !== "direct") slide = setTimeout(draw, 300, arrangement);
}

export function drawPipeline(reel, frame) {
  const { face } = reel;
  const count = frame.permutation.length;
  show($("#original"), face.face);
  show($("#reconstruction"), frame.picture);
  write("#credit", face.credit ? `${face.title} (${face.credit})` : face.title);
  write("#embedding-about", `${count * frame.block_size} numbers in ${count} blocks of ${frame.block_size}`);
  write("#template-about", frame.moved ? `${frame.moved} blocks out of place` : "nothing has moved");
  write("#guess-about", attackerSays(frame));
  write("#rebuilt-about", "From the template alone");
  if (!changed($("#blocks"), reel.key, frame.permutation)) return;
  drawRow($("#row-embedding"), [...frame.permutation.keys()], "The embedding");
  drawRow($("#row-template"), frame.permutation, "The stored template");
  drawWires($("#wires"), frame.permutation);
  drawGuess(frame);
}
