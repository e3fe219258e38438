// What the Compare tab says of its rows. Every claim follows from their measured verdicts.

import { percent } from "./dom.js";

const WITHOUT_KEY = ["template", "several", "database", "pairs"];
const list = new Intl.ListFormat("en-GB");

export const isOpen = (verdict) => verdict === "broken" || verdict === "leaks";

export function bytesText(bytes) {
  if (bytes < 1000) return `${bytes} bytes`;
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const timeText = (seconds) => (seconds < 1e-4 ? "<0.1 ms" : `${Number((1000 * seconds).toPrecision(1))} ms`);

function groupOf(measured) {
  const verdicts = WITHOUT_KEY.map((level) => measured?.verdicts[level]);
  if (isOpen(verdicts[0])) return "alone";
  if (verdicts.some(isOpen)) return "keyless";
  if (isOpen(measured?.linking?.verdict)) return "linked";
  if (verdicts.includes("unproven")) return "unproven";
  return verdicts.every((verdict) => verdict === "held") ? "held" : "unknown";
}

function sorted(rows) {
  const groups = { unknown: [], alone: [], keyless: [], linked: [], unproven: [], held: [] };
  for (const row of rows) groups[groupOf(row.measured)].push(row);
  return groups;
}

/** A sentence about some rows, with the verb in the right number. */
function about(rows, [one, many], rest) {
  const names = list.format(rows.map(({ protection }) => protection.title));
  return rows.length ? `${names} ${rows.length > 1 ? many : one} ${rest}.` : "";
}

export function findings(rows) {
  const { unknown, alone, keyless, linked, unproven, held } = sorted(
    rows.filter(({ protection }) => !protection.missing),
  );
  const opened = (level) => held.filter(({ measured }) => isOpen(measured.verdicts[level]));
  const costly = held.filter(({ measured }) => measured.fnmr > 0.2);
  const sentences = [
    about(alone, ["gives", "give"], "faces away from the stored template alone"),
    about(keyless, ["gives", "give"], "them to an attacker with more leaked data and no key"),
    about(linked, ["gave", "gave"], "no face away here, but anybody can tell that two databases hold the same person"),
    about(
      unproven,
      ["is", "are"],
      "unproven: nobody here got a face without the key, but the templates do depend on the face",
    ),
    about(held, ["held", "held"], "against every attacker here who has stolen data but no key"),
    ...costly.map((row) => about([row], ["turns"], `away ${percent(row.measured.fnmr)} of genuine attempts, though`)),
    opened("scores").length
      ? about(opened("scores"), ["still gives", "still give"], "faces to whoever can read the matcher's scores")
      : "",
    about(unknown, ["is", "are"], "not measured, so one face here proves nothing"),
  ];
  return sentences.filter(Boolean).join(" ");
}

export function advice(rows) {
  const { held } = sorted(rows);
  const encrypted = rows.filter(({ protection }) => protection.encrypts);
  return encrypted.some((row) => held.includes(row))
    ? "Encrypt the templates, and compare them encrypted."
    : "Encrypt the templates, though no row shows that here.";
}
