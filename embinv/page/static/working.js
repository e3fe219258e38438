// Whatever takes longer than a moment says so in words, at a place that is always in view.

import { isCutOff } from "./connection.js";
import { $, write } from "./dom.js";

const SOON_MS = 400;
const LONG_MS = 2500;
const badge = $("#working");
let since = null;
let words;
let timer;

function draw() {
  const waited = since === null ? 0 : performance.now() - since;
  const shown = waited >= SOON_MS && !isCutOff();
  badge.classList.toggle("shown", shown);
  write($("span", badge), shown ? words : "");
  $("button", badge).hidden = !shown || waited < LONG_MS || !badge.dataset.stoppable;
}

/** What the open tab is waiting for, or null. */
export function working(message, { stoppable = false } = {}) {
  badge.dataset.stoppable = stoppable ? "yes" : "";
  words = message;
  if (message && since === null) {
    since = performance.now();
    timer = setInterval(draw, 100);
  } else if (!message) {
    since = null;
    clearInterval(timer);
  }
  draw();
}
