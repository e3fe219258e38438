// The visitor as the attacker who has no template, and only asks the chosen row's matcher.

import { drawCell, judgement } from "./cells.js";
import { drawSlider } from "./controls.js";
import { $, $$, setBusy, write } from "./dom.js";
import { embeddingOf } from "./faces.js";
import { Channel } from "./requests.js";
import { config, set, state, triesOffered } from "./state.js";

const channel = new Channel("compare");
const cell = $("#asking .cell");
const buttons = $$("#asking-tells button");

$("#tries").oninput = (event) => set({ tries: triesOffered()[event.target.value] }, { slider: "tries" });
for (const button of buttons) {
  button.onclick = () => set({ tells: button.value, tries: config.tries[button.value].findLast((n) => n <= 128) });
}

/** The current number of tries first, and then the others, so that the slider can be scrubbed. */
function request(row) {
  const { tells } = state;
  const place = (tries) => Math.abs(Math.log(tries / state.tries));
  const [tries] = config.tries[tells]
    .filter((n) => !row.asked.has(`${tells} ${n}`))
    .sort((a, b) => place(a) - place(b));
  if (!state.tries || !tries || row.fault) return channel.stop();
  channel.want(`${row.id} ${tells} ${tries}`, async (ask) => {
    const { face, ...settings } = row.question;
    const embedding = await embeddingOf(face, settings.system, ask);
    row.asked.set(`${tells} ${tries}`, await ask("asking", { ...settings, embedding, tells, tries }));
  });
}

export function askedFacts(row) {
  const { tells, tries } = state;
  const found = row.asked.get(`${tells} ${tries}`);
  const facts = found && judgement(found, row.measured?.verdicts[tells]);
  if (facts?.tone === "open" && found.rsr && tries < triesOffered().at(-1)) facts.outcome = "Stopped by the limit";
  return facts;
}

/** Returns whether it is waiting for the server. */
export function drawAsking(row) {
  const { tells, tries } = state;
  const facts = askedFacts(row);
  request(row);
  drawSlider($("#tries"), triesOffered(), tries);
  for (const button of buttons) button.setAttribute("aria-pressed", button.value === tells);
  $("#asking").hidden = Boolean(row.fault);
  cell.hidden = !tries;
  if (tries) drawCell(cell, facts);
  else setBusy(cell, false);
  const clear = row.protection.encrypts
    ? "For speed these scores are computed in the clear. They equal the encrypted ones."
    : "";
  write("#asking-about", tries ? clear : "Drag the slider to allow some tries.");
  return Boolean(tries && !facts && !row.fault);
}
