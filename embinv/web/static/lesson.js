// The guided lesson. Its steps are the plain data of lesson.json.

import { $, changed, write } from "./dom.js";
import { config, set, state } from "./state.js";

function go(step) {
  const entry = config.lesson[step - 1];
  set(entry ? { step, ...entry.set } : { step: 0 });
  $(entry ? "#lesson-next" : "#lesson-start").focus({ preventScroll: true });
}

$("#lesson-start").onclick = () => go(1);
$("#lesson-back").onclick = () => go(state.step - 1);
$("#lesson-next").onclick = () => go(state.step + 1);
$("#lesson-show").onclick = () => go(state.step);
$("#lesson-close").onclick = () => go(0);

export function drawLesson() {
  const entry = config.lesson[state.step - 1];
  const inPlace = entry?.set.tab === state.tab;
  $("#lesson-show").hidden = inPlace;
  const target = inPlace ? document.getElementById(entry.light) : null;
  if ($(".lit") !== target || changed($("#lesson-count"), state.step)) {
    $(".lit")?.classList.remove("lit");
    target?.classList.add("lit");
    queueMicrotask(() => target?.scrollIntoView({ block: target.matches(".protection") ? "center" : "nearest" }));
  }
  $("#lesson").hidden = !entry;
  if (!changed($("#lesson"), state.step) || !entry) return;
  write("#lesson-count", `${state.step} of ${config.lesson.length}`);
  for (const part of ["question", "task", "answer"]) write(`#lesson-${part}`, entry[part]);
  $("#lesson-reveal").open = false;
  $("#lesson-back").disabled = state.step === 1;
  write("#lesson-next", state.step === config.lesson.length ? "Finish" : "Next");
}
