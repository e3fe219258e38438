// The guided lesson. Its steps are the plain data of lesson.json.

import { $, $$, changed, write } from "./dom.js";
import { restoreExamples } from "./faces.js";
import { config, set, settingsOf, state, system } from "./state.js";

const GAP = 10; // px
let visits = 0;

function go(step) {
  const entry = config.lesson[step - 1];
  visits += 1;
  if (entry) restoreExamples(Object.keys(entry.set));
  set(entry ? settingsOf(step) : { step: 0 });
  $(entry ? "#lesson-next" : "#lesson-start").focus({ preventScroll: true });
}

$("#lesson-start").onclick = () => go(state.step || 1);
$("#lesson-back").onclick = () => go(state.step - 1);
$("#lesson-next").onclick = () => go(state.step + 1);
$("#lesson-show").onclick = () => go(state.step);
$("#lesson-close").onclick = () => go(0);

/** Scroll as little as shows all of these parts below the bars. If they do not fit, the first ones win. */
function bringIntoView(parts) {
  const flowing = parts.filter((part) => part.offsetParent && !part.closest(".details, .levels"));
  for (const part of parts.filter((one) => one.closest(".details"))) {
    const pane = part.closest(".details");
    pane.scrollTop += part.getBoundingClientRect().top - pane.getBoundingClientRect().top - 48;
  }
  if (!flowing.length) return;
  const sheet = $$(".details.open").find((pane) => pane.offsetHeight && getComputedStyle(pane).position === "fixed");
  const above = $(".bars").offsetHeight + (flowing[0].closest(".grid") ? $(".levels").offsetHeight : 0) + GAP;
  const below = innerHeight - (sheet?.offsetHeight ?? 0) - GAP;
  let [top, bottom] = [Infinity, -Infinity];
  for (const box of flowing.map((part) => part.getBoundingClientRect())) {
    const [first, last] = [Math.min(top, box.top), Math.max(bottom, box.bottom)];
    if (top === Infinity || last - first <= below - above + 2 * GAP) [top, bottom] = [first, last];
  }
  if (parent !== window) return flowing[0].scrollIntoView({ block: "nearest" });
  scrollBy(0, Math.min(top - above, Math.max(0, bottom - below)));
}

let stopFollowing = () => {};

/** The parts grow as their faces arrive, so they are kept in view until the visitor takes over. */
function follow(parts) {
  stopFollowing();
  const observer = new ResizeObserver(() => bringIntoView(parts));
  for (const part of [...parts, $(".bars"), $(".embinv")]) observer.observe(part);
  stopFollowing = () => observer.disconnect();
}

for (const activity of ["wheel", "pointerdown", "keydown"]) addEventListener(activity, () => stopFollowing(), true);

/** A step's text names a figure as {length}, or as {biohash pairs}: the fewest with which nearly all faces return. */
function withFigures(text) {
  return text.replace(/\{([\w-]+) ?(\w*)\}/g, (_, name, what) => {
    const measured = system().protections.find((one) => one.name === name)?.variants[0].measured;
    if (name === "length") return system().length;
    if (!measured) return "an unmeasured number of";
    const most = (what === "pairs" ? config.pairCounts : config.tries[what]).at(-1);
    return measured.enough[what]?.toLocaleString("en") ?? `more than ${most.toLocaleString("en")}`;
  });
}

export function drawLesson() {
  const entry = config.lesson[state.step - 1];
  const inPlace = entry?.set.tab === state.tab;
  $("#lesson-show").hidden = inPlace;
  $("#lesson").hidden = !entry;
  $(".embinv").classList.toggle("in-lesson", inPlace);
  if (changed($("#lesson"), state.step, state.system) && entry) {
    write("#lesson-count", `${state.step} of ${config.lesson.length}`);
    for (const part of ["question", "task", "answer"]) write(`#lesson-${part}`, withFigures(entry[part]));
    $("#lesson-reveal").open = false;
    $("#lesson-back").disabled = state.step === 1;
    write("#lesson-next", state.step === config.lesson.length ? "Finish" : "Next");
  }
  if (!changed($("#lesson-count"), state.step, inPlace, visits, state.system)) return;
  const parts = inPlace ? [entry.light, ...entry.show].map((id) => document.getElementById(id)).filter(Boolean) : [];
  for (const old of $$(".lit, .talked-of")) old.classList.remove("lit", "talked-of");
  for (const part of parts) part.classList.add("talked-of");
  parts[0]?.classList.add("lit");
  follow(parts);
}
