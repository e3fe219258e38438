// The answers that were computed for the examples when the site was built. See `site/ahead.py`.

import { json } from "./files.js";

const stems = new WeakMap(); // for an example's embedding, how the names of its files begin

async function embedding(config, { system, face }) {
  const number = Object.values(config.examples).findIndex((example) => example.face === face);
  if (number < 0) return undefined;
  const stem = `ahead/${Object.keys(config.systems).indexOf(system)}-${number}`;
  const numbers = await json(`${stem}-embedding.json`);
  stems.set(numbers, stem);
  return numbers;
}

async function frames(config, stem, { k, seed, attack, whiten, moves }) {
  if (seed !== config.site.seed || attack !== "direct" || whiten) return undefined;
  const all = await json(`${stem}-frames-${k}.json`);
  return moves.map((moved) => all[moved ?? "random"]);
}

async function row(config, stem, { key, spec, pairs, levels, tells, tries }) {
  if (key !== config.firstKey) return undefined;
  const answers = (await json(`${stem}-rows.json`))[spec];
  if (tells) return answers?.[`asking ${tells} ${tries}`];
  const found = answers?.[`ladder ${pairs}`];
  return found && { ...found, cells: found.cells.filter(({ level }) => levels.includes(level)), builtAhead: true };
}

/** A question's answer, if it is among them. */
export function answeredAhead(config, route, question) {
  if (route === "embed") return embedding(config, question);
  const stem = question.embedding && stems.get(question.embedding);
  if (!stem) return undefined;
  return (route === "frames" ? frames : row)(config, stem, question);
}
