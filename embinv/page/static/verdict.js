// The similarity on its gauge, and the gender probe beside its measured accuracy.

import { $, $$, percent, write } from "./dom.js";
import { howToMeasure, state, system } from "./state.js";

const RANGES = { cosine: [-0.2, 1], distance: [-1.1, 0] }; // The server negates a distance.
const INCONCLUSIVE = "Inconclusive: this system was fitted on made-up faces";

/** The server's verdict at this FMR. With no threshold there is only the score. */
export const verdictOf = ({ score, verdicts, isDistance }, fmr = state.fmr) =>
  verdicts[fmr] ?? { score: (isDistance ? -score : score).toFixed(2).replace("-0.00", "0.00") };

export function drawGauge(card, judged, [yes, no], { unsure = false, firm = null } = {}) {
  const { accepted, score, threshold, at } = verdictOf(judged);
  const [low, high] = RANGES[judged.isDistance ? "distance" : "cosine"];
  const along = (value) => Math.max(0, (value - low) / (high - low));
  const words = judged.unsettled ? "Close to the threshold" : accepted ? yes : system().madeUp ? INCONCLUSIVE : no;
  card.classList.toggle("accepted", Boolean(accepted));
  card.classList.toggle("unsure", unsure || Boolean(judged.unsettled) || (!accepted && system().madeUp));
  write($(".reading b", card), score);
  write($(".verdict", card), threshold ? words : "No threshold yet");
  $(".gauge", card).style.cssText = `--score: ${along(judged.score)}; --threshold: ${along(at ?? low)}`;
  if ($(".gauge u", card)) {
    $(".gauge u", card).hidden = !firm;
    $(".gauge u", card).style.left = `${100 * along(firm?.threshold ?? low)}%`;
    write($(".gauge u", card), `Match ${judged.isDistance ? "under" : "over"} ${Math.abs(firm?.threshold).toFixed(2)}`);
  }
  $(".gauge span", card).hidden = !threshold;
  write($(".gauge span", card), `${judged.isDistance ? "distance under" : "threshold"} ${threshold}`);
}

export function drawSimilarity(frame) {
  write(
    "#similarity-title",
    frame.isDistance ? "Distance to the original: lower is closer" : "Similarity to the original",
  );
  drawGauge($("#similarity"), frame, ["Accepted: the attacker wins", "Rejected: this attacker fails"]);
  const accepted = frame.measured.rsr[state.fmr];
  const rate = accepted
    ? `This attacker wins for ${percent(accepted.value)} of ${accepted.n.toLocaleString("en")} faces.`
    : "No rate is measured for these settings.";
  const canDoBetter = !verdictOf(frame).accepted && frame.attack === "direct";
  const advice = canDoBetter ? " Try a smarter one." : "";
  write("#threshold-about", verdictOf(frame).threshold ? rate + advice : howToMeasure());
}

export function drawGenderProbe(frame) {
  const measured = frame.measured.gender;
  const known = !system().probeFault;
  $("#probe-table").hidden = !known;
  write("#probe-about", system().probeFault ?? "One face proves nothing: trust the bars. Guessing reaches the mark.");
  for (const row of known ? $$("[data-probe]") : []) {
    const female = frame.gender[row.dataset.probe];
    const rate = measured[row.dataset.probe];
    row.style.cssText = `--female: ${female}; --accuracy: ${rate?.value ?? 0}`;
    write($(".guess", row), female > 0.5 ? `female ${percent(female)}` : `male ${percent(1 - female)}`);
    write($(".accuracy", row), rate ? percent(rate.value) : "–");
    $(".accuracy", row).title = rate
      ? `95% interval ${percent(rate.low)} to ${percent(rate.high)}, ${rate.n} faces`
      : "Not measured";
  }
}
