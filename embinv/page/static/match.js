// The Match tab: two photos, compared in four ways.

import { drawRow } from "./blocks.js";
import { $, $$, percent, setBusy, show, write } from "./dom.js";
import { onForget, Slot } from "./faces.js";
import { Channel } from "./requests.js";
import { howToMeasure, state } from "./state.js";
import { drawGauge, verdictOf } from "./verdict.js";
import { working } from "./working.js";

const figures = $$("[data-slot]");
const slots = figures.map((figure) => {
  const [thumbs, button, input] = [".thumbs", ".upload", "input"].map((part) => $(part, figure));
  return new Slot(figure.dataset.slot).attach({ thumbs, button, input });
});
const channel = new Channel("match");
let last = {};

onForget(() => {
  last = {};
});

/** The place that a file was dropped on, or else the first that still shows an example. */
export const slotFor = (target) =>
  slots[figures.findIndex((figure) => figure.contains(target))] ?? slots.find((slot) => !slot.chosen) ?? slots[1];

function howOftenItErrs(firm) {
  if (!firm)
    return "Nobody has measured how often this system confuses people who look alike, so it never says Match. `embinv evaluate --faces` measures that.";
  const who = firm.worst_group.replace(/, dim$/, ", in dim light").replace("_", " or ");
  const strangers = firm.worst_fmr
    ? `At most ${percent(firm.worst_fmr, 2)} of strangers got a Match in any measured group, most often in “${who}”.`
    : "No strangers got a Match in any measured group.";
  return `${strangers} Two photos of one person get a Match ${percent(firm.matched)} of the time, and No match ${percent(firm.missed)}.`;
}

function drawComparison(card, judged) {
  const { firm, isFirm, orders = [] } = judged;
  const passes = verdictOf(judged).accepted;
  const unsure = passes && !isFirm;
  const yes = unsure ? (firm ? "Too close to call" : "Over the usual threshold") : "Match";
  drawGauge(card, judged, [orders.length && isFirm ? "Match: linked" : yes, "No match"], { unsure, firm });
  write($(".threshold", card), verdictOf(judged).threshold ? howOftenItErrs(firm) : howToMeasure());
  for (const [i, order] of orders.entries()) drawRow($$(".row", card)[i], order, `Template ${i + 1}`);
}

function drawReplay(card, judged) {
  drawGauge(card, judged, ["Accepted", "Rejected"]);
  write($(".threshold", card), verdictOf(judged).threshold ? "" : howToMeasure());
  show($(".face", card), judged.picture);
}

export function drawMatch() {
  const { system, k, seed, attack } = state;
  for (const [i, slot] of slots.entries()) {
    slot.draw();
    show($(".face", figures[i]), slot.face.face);
    figures[i].classList.toggle("refused", Boolean(slot.fault));
    write($(".fault", figures[i]), slot.fault && `${slot.fault} Nothing is compared until you choose a face here.`);
  }
  const refused = slots.some((slot) => slot.fault);
  const [first, second] = slots.map((slot) => slot.face);
  const key = JSON.stringify([system, k, seed, attack, first.id, second.id]);
  const reading = slots[0].doing ?? slots[1].doing;
  const doing = reading ?? (refused || last.key === key ? null : "Comparing the two faces…");
  $("#comparisons").hidden = refused;
  setBusy($("#comparisons"), Boolean(doing));
  working(doing, { stoppable: !reading });
  if (refused) return channel.stop();
  if (last.key !== key) {
    return channel.want(key, async (ask) => {
      last = { key, answer: await ask("match", { system, k, seed, attack, first: first.face, second: second.face }) };
    });
  }
  channel.stop();
  for (const [name, judged] of Object.entries(last.answer))
    (judged.picture ? drawReplay : drawComparison)($(`#match-${name}`), judged);
}
