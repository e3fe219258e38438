// The Compare tab: its answer, a row for each protection, and a column for what the attacker knows.

import { advice, bytesText, findings, timeText } from "./answer.js";
import { askedFacts, drawAsking } from "./asking.js";
import { drawCell, fmr, judgement } from "./cells.js";
import { drawSlider } from "./controls.js";
import { drawDetails } from "./details.js";
import { $, $$, changed, fmrName, percent, show, write } from "./dom.js";
import { mainSlot as slot } from "./faces.js";
import { INVENTED, saveFigure } from "./figure.js";
import { cellOf, currentRows } from "./ladder.js";
import { config, howToMeasure, LEVELS, set, state, system } from "./state.js";
import { changesOf } from "./variants.js";
import { working } from "./working.js";

const top = $(".compare-top");
const grid = $("#grid");

slot.attach({
  thumbs: $(".thumbs", top),
  button: $(".upload", top),
  input: $("input", top),
});
$("#pairs").oninput = (event) => set({ pairs: config.pairCounts[event.target.value] }, { slider: "pairs" });
$("#new-key").onclick = () => set({ key: crypto.getRandomValues(new Uint32Array(1))[0] });
$("#save-grid").onclick = () => saveGrid(currentRows(slot.face));

const isChosen = (row, level) => row.protection.name === state.protection && level === state.cell;

function cellFacts(row, level) {
  const cell = cellOf(row, level);
  return cell && judgement(cell, row.measured?.verdicts[level]);
}

/** A scheme that only says yes or no has no threshold to set, and may pay by letting strangers in. */
function price({ fnmr, fmr }) {
  const lax = Number(fmr) > 0.01 ? `, and lets ${percent(Number(fmr))} of strangers in` : "";
  return `Turns away ${percent(fnmr, 1)} of attempts${lax}`;
}

function rowFacts({ protection, variant, measured, bytes, seconds, builtAhead }) {
  const when = builtAhead && !protection.runsInBrowsers ? ". Computed when this site was built" : "";
  return {
    changes: changesOf(protection, variant),
    price: measured ? price(measured) : "Not measured yet",
    costs: bytes ? `${bytesText(bytes)}, ${timeText(seconds)} to compare${when}` : "",
  };
}

function drawRow(element, row) {
  $(".name", element).setAttribute("aria-pressed", row.protection.name === state.protection);
  for (const [part, text] of Object.entries(rowFacts(row))) write($(`.${part}`, element), text);
  $(".fault", element).hidden = !row.fault;
  write($(".fault", element), row.fault ?? "");
  for (const cell of $$(".cell", element)) {
    const { level } = cell.dataset;
    cell.hidden = Boolean(row.fault);
    cell.setAttribute("aria-pressed", isChosen(row, level));
    drawCell(cell, cellFacts(row, level), { waiting: Boolean(slot.reading) });
  }
}

function makeRow({ name, title, colour, keyed, summary }) {
  const element = $("#protection-row").content.firstElementChild.cloneNode(true);
  element.id = `protection-${name}`;
  element.style.setProperty("--colour", colour);
  write($(".name b", element), `${title}${keyed ? "" : " · no key"}`);
  Object.assign($(".name", element), {
    title: summary,
    onclick: () => set({ protection: name, cell: "", details: 1 }),
  });
  for (const cell of $$(".cell", element)) {
    $("img", cell).alt = `${title}, with the ${cell.dataset.level}`;
    cell.onclick = () => set({ protection: name, cell: cell.dataset.level, details: 1 });
  }
  return element;
}

function scoreMeaning() {
  const threshold = system().thresholds[fmr()];
  const limit = threshold === undefined ? "the threshold" : Math.abs(threshold).toFixed(2);
  const rule =
    system().metric === "cosine"
      ? `Its score is 1 for the same photo. Over ${limit}`
      : `Its distance is 0 for the same photo. Under ${limit}`;
  return `${rule}, which ${fmrName(fmr())} of strangers reach, it passes as you and the attacker wins.`;
}

function about() {
  const { audit, length } = system();
  const plain = `With no protection a template takes ${bytesText(4 * length)}`;
  if (!audit) return `${plain}. ${howToMeasure()}`;
  const errors = audit.fnmr ? `, and ${percent(audit.fnmr.value, 1)} of genuine attempts are turned away` : "";
  return `${plain}${errors}. Rates are measured on ${audit.on}, attacked as here: the leaked pairs are made-up people. Green means that every attacker failed and that people's templates could not be told apart. Unproven means that they could, so a better attacker may win. Neither makes a scheme secure.`;
}

export function drawCompare() {
  const rows = currentRows(slot.face);
  slot.draw();
  show($("#compare-original"), slot.face.face);
  drawSlider($("#pairs"), config.pairCounts, state.pairs);
  write("#key-value", String(state.key));
  write("#answer-found", findings(rows));
  write("#answer-advice", advice(rows));
  write("#answer-score", scoreMeaning());
  if (changed(grid, state.system)) {
    for (const old of $$(".protection", grid)) old.remove();
    grid.append(...system().protections.map(makeRow));
  }
  for (const [i, element] of $$(".protection", grid).entries()) drawRow(element, rows[i]);
  const chosen = rows.find((row) => row.protection.name === state.protection);
  drawDetails(chosen, state.cell && cellOf(chosen, state.cell));
  const asking = drawAsking(chosen);
  const done = rows.filter((row) => row.fault || LEVELS.every((level) => cellOf(row, level))).length;
  const busy = done < rows.length || Boolean(slot.reading);
  grid.setAttribute("aria-busy", busy);
  $("#save-grid").disabled = busy;
  working(
    slot.doing ??
      (busy ? `Attacking protection ${done + 1} of ${rows.length}…` : asking ? "Asking the matcher…" : null),
    { stoppable: !slot.reading },
  );
  write("#grid-about", `${about()} ${INVENTED} ${state.system}: ${system().description}`);
}

function saveGrid(rows) {
  const titles = ["The template alone", `${state.pairs} leaked pairs too`, "The key too"];
  const shown = rows.filter((row) => !row.fault);
  const tile = (row, level) => {
    const { picture, tone, outcome, score, rate } = cellFacts(row, level);
    const lines = [outcome, score, rate, `by ${cellOf(row, level).attack}`];
    const title = level === LEVELS[0] ? row.protection.title : "";
    return { picture, title, lines, accepted: tone === "won", unsure: tone === "open", current: isChosen(row, level) };
  };
  const heading = (row) => ({ title: row.protection.title, lines: Object.values(rowFacts(row)) });
  const figure = [
    [{ picture: slot.face.face, title: "Original" }, ...shown.map(heading)],
    ...LEVELS.map((level, i) => [{ title: titles[i], lines: [""] }, ...shown.map((row) => tile(row, level))]),
  ];
  const asked = (row) => {
    const facts = askedFacts(row);
    if (!facts) return {};
    const lines = [facts.outcome, facts.score, facts.rate];
    return { picture: facts.picture, lines, accepted: facts.tone === "won", unsure: facts.tone === "open" };
  };
  if (shown.some(askedFacts)) {
    const title = `${state.tries} ${state.tells === "scores" ? "scores" : "answers"} of the matcher`;
    figure.push([{ title, lines: [""] }, ...shown.map(asked)]);
  }
  const { key, pairs, variants, protection, cell } = state;
  const name = [
    "compare",
    state.system,
    slot.face.name,
    `key${key}`,
    `pairs${pairs}`,
    variants,
    cell && protection,
    cell,
  ];
  return saveFigure(figure, [`${state.system}, key ${key}. ${about()}`, INVENTED], name);
}
