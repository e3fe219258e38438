// The Match tab: two photos, compared in four ways.

import { drawRow } from "./blocks.js";
import { $, $$, changed, complain, show, write } from "./dom.js";
import { Slot, onForget } from "./faces.js";
import { ask } from "./server.js";
import { config, redraw, size, state, system } from "./state.js";
import { drawGauge } from "./verdict.js";

const examples = [...config.mated];
const figures = $$("[data-slot]");
const slots = figures.map(
  (figure, i) =>
    new Slot({
      thumbs: $(".thumbs", figure),
      button: $(".upload", figure),
      input: $("input", figure),
      dropZone: figure,
      example: () => examples[i],
      onExample: (name) => (examples[i] = name),
    }),
);
let answer = null;
let asking = false;

onForget(() => {
  answer = null;
  $$("[data-page=match] .face").forEach((image) => image.removeAttribute("src"));
  slots.forEach((slot) => slot.draw());
  changed($("#comparisons"));
});

async function compare(question) {
  asking = true;
  answer = await ask("match", question).catch(complain);
  asking = false;
  redraw();
}

export function drawMatch() {
  const { k, seed, attack, fmr } = state;
  slots.forEach((slot, i) => {
    slot.draw();
    show($(".face", figures[i]), slot.face.face);
  });
  const [first, second] = slots.map((slot) => slot.face);
  if (!asking && changed($("#comparisons"), state.system, k, seed, attack, first.id, second.id)) {
    compare({ system: state.system, k, seed, attack, first: first.face, second: second.face });
  }
  $("#comparisons").setAttribute("aria-busy", asking || slots.some((slot) => slot.reading));
  if (asking || !answer) return;
  for (const [name, { score, picture, orders }] of Object.entries(answer)) {
    const card = $(`#match-${name}`);
    const verdicts = picture ? ["Accepted", "Rejected"] : orders ? ["Match: linked", "No match"] : ["Match", "No match"];
    drawGauge(card, score, (orders ? size() : system()).thresholds[fmr], verdicts);
    write($(".threshold", card), orders ? `The protected system's threshold at K = ${k}.` : "The unprotected system's threshold.");
    if (picture) show($(".face", card), picture);
    orders?.forEach((order, i) => drawRow($$(".row", card)[i], order, `Template ${i + 1}`));
  }
}
