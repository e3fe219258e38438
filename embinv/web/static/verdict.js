// The similarity on its gauge, and the gender probe beside its measured accuracy.

import { $, $$, fmrName, percent, write } from "./dom.js";
import { state, system } from "./state.js";

const LOWEST = -0.2;
const along = (score) => Math.max(0, (score - LOWEST) / (1 - LOWEST));

export function drawGauge(card, score, threshold, [yes, no]) {
  card.classList.toggle("accepted", score > threshold);
  write($(".reading b", card), score.toFixed(2));
  write($(".verdict", card), score > threshold ? yes : no);
  $(".gauge", card).style.cssText = `--score: ${along(score)}; --threshold: ${along(threshold)}`;
  write($(".gauge span", card), `threshold ${threshold.toFixed(2)}`);
}

export function drawSimilarity(frame) {
  const verdicts = ["Accepted as the same person", "Rejected as someone else"];
  drawGauge($("#similarity"), frame.similarity, system().thresholds[state.fmr], verdicts);
  write("#threshold-about", `Judged by the unprotected system's threshold at FMR ${fmrName(state.fmr)}.`);
}

function accuracies() {
  const { results } = system();
  if (!results) return {};
  const { k, p, attack } = state;
  const { probe } = p === "random" ? results.reversibility[k] : results.complexity[k][p];
  const reconstruction = attack === "direct" ? probe.reconstruction : results.attackers[attack][k]?.probe;
  return { original: results.reversibility.unprotected.probe.template, template: probe.template, reconstruction };
}

export function drawProbe(frame) {
  const measured = accuracies();
  const hasProbe = frame.gender.original !== null;
  $("#probe-table").hidden = !hasProbe;
  const about = system().probe.startsWith("Carried") ? system().probe : "One face proves nothing: trust the measured accuracy.";
  write("#probe-about", hasProbe ? about : "This system has no gender probe.");
  for (const row of hasProbe ? $$("[data-probe]") : []) {
    const female = frame.gender[row.dataset.probe];
    const rate = measured[row.dataset.probe];
    row.style.cssText = `--female: ${female}; --accuracy: ${rate?.value ?? 0}`;
    write($(".guess", row), female > 0.5 ? `female ${percent(female)}` : `male ${percent(1 - female)}`);
    write($(".accuracy", row), rate ? percent(rate.value) : "–");
    $(".accuracy", row).title = rate ? `95% interval ${percent(rate.low)} to ${percent(rate.high)}, ${rate.n} faces` : "Not measured";
  }
}
