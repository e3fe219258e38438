// Starts the page: reads the URL, wires the header, and redraws the open tab whenever something changes.

import { drawMenus, wireControls } from "./controls.js";
import { $, $$, notify } from "./dom.js";
import { drawExplore } from "./explore.js";
import { drawLesson } from "./lesson.js";
import { drawMatch } from "./match.js";
import { drawResults } from "./results.js";
import { link, onChange, readUrl, redraw, set, state } from "./state.js";

const TABS = { explore: drawExplore, match: drawMatch, results: drawResults };

function draw() {
  for (const page of $$("[data-page]")) page.hidden = page.dataset.page !== state.tab;
  for (const tab of $$("[data-tab]")) tab.setAttribute("aria-current", tab.dataset.tab === state.tab);
  drawMenus();
  TABS[state.tab]();
  drawLesson();
}

async function copyLink() {
  const copied = await navigator.clipboard?.writeText(link()).then(() => true, () => false);
  notify(`${copied ? "Copied" : "Copy this"}: ${link()} The link holds the settings, and never your photo.`);
}

export function start() {
  const bad = readUrl();
  if (bad.length) notify(`The link's value for ${bad.join(", ")} is not valid here, so the default is used.`);
  wireControls();
  for (const tab of $$("[data-tab]")) tab.onclick = () => set({ tab: tab.dataset.tab });
  $("#notice button").onclick = () => notify("");
  $("#copy-link").onclick = copyLink;
  $("#theme").onclick = () => document.body.classList.toggle("dark");
  new MutationObserver(redraw).observe(document.body, { attributeFilter: ["class"] });
  onChange(draw);
  redraw();
}
