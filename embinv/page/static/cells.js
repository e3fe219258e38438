// The words and the colour of one attacked face on the Compare tab. One lucky face never makes a scheme look safe.

import { isOpen } from "./answer.js";
import { $, percent, setBusy, show, write } from "./dom.js";
import { config, state, system } from "./state.js";
import { verdictOf } from "./verdict.js";

/** The FMR of the measured rates, so that a face and the rate beside it are judged alike. */
export const fmr = () => config.fmrs.find((one) => one === system().audit?.fmr) ?? state.fmr;

function missed(verdict) {
  if (isOpen(verdict)) return "Missed, but not safe";
  return verdict === "unproven" ? "Missed, but unproven" : "Missed this face";
}

/** `verdict` is what was measured for the whole step, which may give the attacker more than this cell did. */
export function judgement(cell, verdict) {
  const { accepted, score, threshold } = verdictOf(cell, fmr());
  const rate = cell.rsr[fmr()];
  const [tone, outcome] = accepted
    ? ["won", "Attacker wins"]
    : verdict === "held" && !system().madeUp
      ? ["held", "Attacker fails"]
      : ["open", missed(verdict)];
  const passes = cell.isDistance ? (accepted ? "under" : "over") : accepted ? "over" : "under";
  return {
    tone,
    outcome,
    picture: cell.picture,
    score: `${cell.isDistance ? "Distance" : "Score"} ${score}${threshold ? `, ${passes} ${threshold}` : ""}`,
    rate: rate ? `Wins for ${percent(rate.value)} of ${rate.n} faces` : "No rate is measured",
  };
}

export function drawCell(element, facts, { waiting = false, alt } = {}) {
  setBusy(element, !facts || waiting);
  if (!facts) return;
  element.dataset.tone = facts.tone;
  show($("img", element), facts.picture);
  if (alt) $("img", element).alt = alt;
  for (const part of ["outcome", "score", "rate"]) write($(`.${part}`, element), facts[part]);
}
