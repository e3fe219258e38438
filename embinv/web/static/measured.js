// What was measured over many faces for Explore's current setting. One face proves nothing.

import { measuredRow } from "./requests.js";
import { size, state, system } from "./state.js";

export const howToMeasure = () => `This is not measured yet. Run: embinv evaluate ${state.system} --save`;
export const measuredHere = () => system().measuredFmrs.includes(state.fmr);

/** The audit's row for the current K and whitening. */
export const shuffleRow = () => measuredRow(size().specs[state.whiten]);

/** The share accepted, and the gender probe's accuracies, each as `{ value, low, high, n }` where it is known. */
export function measuredRates() {
  const { results } = system();
  if (!results) return {};
  const { k, p, attack, fmr, whiten } = state;
  const original = results.reversibility.unprotected.probe.template;
  const direct = p === "random" ? results.reversibility[k] : results.complexity[k][p];
  const template = whiten ? undefined : direct.probe.template;
  if (!whiten && (attack === "direct" || attack in results.attackers)) {
    const own =
      attack === "direct" ? { rsr: direct.rsr, probe: direct.probe.reconstruction } : results.attackers[attack][k];
    return { original, template, reconstruction: own?.probe, accepted: measuredHere() ? own?.rsr[fmr] : undefined };
  }
  // The audit measures the shuffle as deployed, at one FMR.
  const row = shuffleRow();
  const own = p === "random" || attack !== "direct" ? row?.attacks.find(({ name }) => name === attack) : undefined;
  const rate = (name) =>
    own?.intervals[name] && {
      value: own[name],
      low: own.intervals[name][0],
      high: own.intervals[name][1],
      n: own.victims,
    };
  return {
    original,
    template,
    reconstruction: rate("gender"),
    accepted: row?.fmr === Number(fmr) ? rate("rsr") : undefined,
  };
}
