// The chosen row of the Compare tab: what its attacker did, how it works, its other verdicts, and its errors.

import { $, $$, changed, fmrName, make, percent, show, write } from "./dom.js";
import { variantOf } from "./ladder.js";
import { isDark, plot } from "./plots.js";
import { config, set, state, system } from "./state.js";

const pane = $("#protection-details");
const WORDS = {
  broken: "attacker wins",
  leaks: "attacker sometimes wins",
  unproven: "unproven: nobody opened it here, but it depends on the face",
  held: "attacker failed, and people cannot be told apart",
  untested: "not tested",
};
const STEPS = {
  several: "Several of your templates",
  database: "The whole stolen database",
  answers: "Yes or no, with no limit to speak of",
  scores: "The matcher's scores",
};
const LINKS = { linking: "Linking, with no key", linkingWithKeys: "Linking, with both keys" };

$("#details-close").onclick = () => set({ details: 0 });
pane.addEventListener("keydown", (event) => event.key === "Escape" && set({ details: 0 }));

function choose(protection, name, value) {
  const now = variantOf(protection).settings;
  const likeness = ({ settings }) => Object.keys(now).filter((one) => settings[one] === now[one]).length;
  const [chosen] = protection.variants
    .filter(({ settings }) => String(settings[name]) === value)
    .sort((a, b) => likeness(b) - likeness(a));
  set({
    variants: system()
      .protections.map((one) => (one === protection ? chosen : variantOf(one)).spec)
      .join(" "),
  });
}

function menus(protection) {
  return Object.keys(protection.variants[0].settings).flatMap((name) => {
    const values = [...new Set(protection.variants.map(({ settings }) => settings[name]))].sort((a, b) => a - b);
    const text = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : value);
    const menu = make("select", { name }, ...values.map((value) => make("option", { value }, text(value))));
    menu.onchange = () => choose(protection, name, menu.value);
    return values.length > 1 ? [make("label", {}, `${name.replaceAll("_", " ")} `, menu)] : [];
  });
}

function whatHappened(cell) {
  if (!cell) return "Choose a face in the grid to read what its attacker did.";
  const { summary, isChance } = config.attacks[cell.attack];
  const spare = cell.knows !== state.cell && !isChance ? " Knowing more does not help it." : "";
  return `This attacker ${summary.replace(/^./, (letter) => letter.toLowerCase())}${spare}${isChance ? "" : ` (${cell.attack})`}`;
}

const breakingPoint = (tries) => tries && `From ${tries.toLocaleString("en")} tries on.`;

function verdicts({ measured, protection }) {
  const entry = (title, verdict, note) => [
    make("dt", {}, title),
    make("dd", { className: `is-${verdict}` }, WORDS[verdict] ?? WORDS.untested, make("small", {}, note ?? "")),
  ];
  const links = Object.entries(LINKS).slice(0, protection.keyed ? 2 : 1);
  return [
    ...Object.entries(STEPS).flatMap(([level, title]) =>
      entry(title, measured.verdicts[level], measured.limits[level] ?? breakingPoint(measured.breaksAt[level])),
    ),
    ...links.flatMap(([name, title]) => entry(title, measured[name]?.verdict)),
  ];
}

function errors({ measured, protection, question }) {
  if (!measured) {
    const plugin = protection.file ? ` --plugin ${protection.file}` : "";
    return `Nothing is measured yet. Run: embinv evaluate ${question.system} --only protections --protection ${protection.name}${plugin} --save`;
  }
  const { eer, fnmr, fmr } = measured;
  const level = eer ? ` where ${fmrName(fmr)} of strangers pass` : "";
  return `Linking is telling that two databases hold the same person. This protection turns away ${percent(fnmr, 1)} of genuine attempts${level}.`;
}

export function drawDetails(row, cell) {
  const { protection, question, template, remarks = [], det } = row;
  const { title, citation, explanation, summary, colour } = protection;
  pane.style.setProperty("--colour", colour);
  pane.classList.toggle("open", Boolean(state.details));
  if (changed($("#details-settings"), question.system, protection.name)) {
    $("#details-title").replaceChildren(title, make("span", {}, citation));
    $("#details-settings").replaceChildren(...menus(protection));
  }
  if (changed(pane, protection.name, state.cell, state.details) && state.details) {
    pane.scrollTop = 0;
    if (getComputedStyle(pane).position === "fixed")
      $(`#protection-${protection.name}`).scrollIntoView({ block: "nearest" });
  }
  write("#details-cell", whatHappened(cell));
  write("#details-explanation", [explanation || summary, ...remarks].join(" "));
  for (const menu of $$("#details-settings select")) menu.value = row.variant.settings[menu.name];
  if (changed($("#details-verdicts"), question.system, question.spec))
    $("#details-verdicts").replaceChildren(...(row.measured ? verdicts(row) : []));
  write("#details-errors", errors(row));
  $("#details-template").closest("figure").hidden = !template;
  if (template) {
    const [size, shown] = [template.size, template.shown].map((count) => count.toLocaleString("en"));
    show($("#details-template"), template.picture);
    write(
      "#details-size",
      `The stored template: ${size} numbers${size === shown ? "" : `, of which ${shown} are shown`}`,
    );
  }
  const box = $("#details-det");
  box.hidden = $("#details-legend").hidden = !det;
  if (det && changed(box, question.system, question.spec, isDark())) plot(box, det, $("#details-legend"));
}
