// The faces of the Compare tab: for each protection, one for each level of knowledge and number of leaked pairs.

import { embeddingOf, onForget } from "./faces.js";
import { Channel, kept } from "./requests.js";
import { chosenSpecs, config, LEVELS, state, system } from "./state.js";

const store = new Map();
const channel = new Channel("compare");

onForget(() => store.clear());

export const variantOf = ({ variants }) => variants.find(({ spec }) => chosenSpecs().includes(spec)) ?? variants[0];
export const cellOf = (row, level, pairs = state.pairs) =>
  row.cells.find((cell) => cell.level === level && (level !== "pairs" || (cell.asked ?? pairs) === pairs));

async function load(row, levels, pairs, ask) {
  const { face, ...settings } = row.question;
  const embedding = await embeddingOf(face, settings.system, ask);
  try {
    const { cells, ...facts } = await ask("ladder", { ...settings, embedding, levels, pairs });
    row.cells.push(...cells);
    Object.assign(row, facts);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    row.fault = error.message; // One protection's fault leaves the other rows alone.
  }
}

/**
 * The rows for the current settings. Calling this also asks for the next that is missing: what is on show first.
 * Other numbers of pairs are fetched only once the visitor has moved that slider.
 */
export function currentRows(face) {
  const rows = system().protections.map((protection) => {
    const variant = variantOf(protection);
    const question = { face, system: state.system, spec: variant.spec, key: state.key };
    const id = JSON.stringify({ ...question, face: face.id });
    const known = { id, protection, variant, question, measured: variant.measured, fault: protection.missing };
    return kept(store, id, () => ({ ...known, cells: [], asked: new Map() }));
  });
  const lacking = (row, pairs) => (row.fault ? [] : LEVELS.filter((level) => !cellOf(row, level, pairs)));
  const place = (pairs) => Math.abs(Math.log(pairs / state.pairs));
  const counts = state.pairs === config.usualPairs ? [state.pairs] : [...config.pairCounts];
  for (const pairs of counts.sort((a, b) => place(a) - place(b))) {
    const row = rows.find((one) => lacking(one, pairs).length);
    if (!row) continue;
    channel.want(`${row.id} ${pairs}`, (ask) => load(row, lacking(row, pairs), pairs, ask));
    return rows;
  }
  channel.stop();
  return rows;
}
