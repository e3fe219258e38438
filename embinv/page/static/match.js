// The Match tab: two photos, compared in four ways.

import { drawRow } from "./blocks.js";
import { $, $$, setBusy, show, write } from "./dom.js";
import { onForget, Slot } from "./faces.js";
import { Channel } from "./requests.js";
import { howToMeasure, state } from "./state.js";
import { drawGauge, verdictOf } from "./verdict.js";
import { working } from "./working.js";

const figures = $$("[data-slot]");
const slots = figures.map((figure) => {
  const [thumbs, button, input] = [".thumbs", ".upload", "input"].map((part) => $(part, figure));
  return new Slot(figure.dataset.slot).attach({ thumbs, button, input, dropZone: figure });
});
const channel = new Channel("match");
let last = {};

onForget(() => {
  last = {};
});

function drawCard(card, judged) {
  const { picture, orders = [] } = judged;
  const words = picture
    ? ["Accepted", "Rejected"]
    : orders.length
      ? ["Match: linked", "No match"]
      : ["Match", "No match"];
  drawGauge(card, judged, words);
  const whose = orders.length
    ? `The protected system's threshold at K = ${state.k}.`
    : "The unprotected system's threshold.";
  write($(".threshold", card), verdictOf(judged).threshold ? whose : howToMeasure());
  if (picture) show($(".face", card), picture);
  for (const [i, order] of orders.entries()) drawRow($$(".row", card)[i], order, `Template ${i + 1}`);
}

export function drawMatch() {
  const { system, k, seed, attack } = state;
  for (const [i, slot] of slots.entries()) {
    slot.draw();
    show($(".face", figures[i]), slot.face.face);
  }
  const [first, second] = slots.map((slot) => slot.face);
  const key = JSON.stringify([system, k, seed, attack, first.id, second.id]);
  const doing = slots[0].doing ?? slots[1].doing ?? (last.key === key ? null : "Comparing the two faces…");
  setBusy($("#comparisons"), Boolean(doing));
  working(doing, { stoppable: !slots.some((slot) => slot.reading) });
  if (last.key !== key) {
    return channel.want(key, async (ask) => {
      last = { key, answer: await ask("match", { system, k, seed, attack, first: first.face, second: second.face }) };
    });
  }
  channel.stop();
  for (const [name, judged] of Object.entries(last.answer)) drawCard($(`#match-${name}`), judged);
}
