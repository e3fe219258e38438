// Starts the page: reads the URL, wires the header, and redraws the open tab whenever something changes.

import { closeCamera } from "./camera.js";
import { drawCompare } from "./compare.js";
import { drawMenus, wireControls } from "./controls.js";
import { $, $$ } from "./dom.js";
import { followVisiblePart } from "./embedded.js";
import { drawExplore } from "./explore.js";
import { mainSlot } from "./faces.js";
import { drawLesson } from "./lesson.js";
import { drawMatch, slotFor } from "./match.js";
import { notify } from "./notices.js";
import { isDark } from "./plots.js";
import { haltChannels, isStalled, stopChannels } from "./requests.js";
import { drawResults } from "./results.js";
import { link, onChange, readUrl, redraw, set, state } from "./state.js";
import { wireTerms } from "./terms.js";
import { working } from "./working.js";

const TABS = { explore: drawExplore, compare: drawCompare, match: drawMatch, results: drawResults };

function draw() {
  for (const page of $$("[data-page]")) page.hidden = page.dataset.page !== state.tab;
  for (const tab of $$("[data-tab]")) tab.setAttribute("aria-current", tab.dataset.tab === state.tab);
  if (state.theme && isDark() !== (state.theme === "dark")) document.body.classList.toggle("dark");
  if (state.tab !== "explore") closeCamera();
  stopChannels();
  drawMenus();
  TABS[state.tab]();
  if (isStalled()) working(null);
  drawLesson();
}

async function copyLink() {
  const copied = await navigator.clipboard?.writeText(link()).then(
    () => true,
    () => false,
  );
  notify("link", `${copied ? "Copied" : "Copy this"}: ${link()} The link holds the settings, and never your photo.`, {
    passing: true,
  });
}

function takeDropped(event) {
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  if (file && state.tab === "results") set({ tab: "explore" });
  (state.tab === "match" ? slotFor(event.target) : mainSlot).upload(file);
}

export function start() {
  readUrl();
  followVisiblePart();
  new ResizeObserver(([{ target }]) => $(".embinv").style.setProperty("--bars", `${target.offsetHeight}px`)).observe(
    $(".bars"),
  );
  wireControls();
  for (const tab of $$("[data-tab]")) tab.onclick = () => set({ tab: tab.dataset.tab });
  $("#stop").onclick = haltChannels;
  for (const button of $$(".copy-link")) button.onclick = copyLink;
  wireTerms();
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", takeDropped);
  $("#theme").onclick = () => set({ theme: isDark() ? "light" : "dark" });
  new MutationObserver(redraw).observe(document.body, { attributeFilter: ["class"] });
  onChange(draw);
  redraw();
  const isLinkToCell = state.tab === "compare" && (state.cell || state.details) && !state.step;
  if (isLinkToCell) $(`#protection-${state.protection}`).scrollIntoView({ block: "center" });
}
