// Whatever takes longer than a moment says so in words, at a place that is always in view.

import { $, write } from "./dom.js";

const SOON_MS = 400;
const LONG_MS = 8000;
const badge = $("#working");
let since = null;
let words;
let timer;

function draw() {
  const waited = since === null ? 0 : performance.now() - since;
  badge.classList.toggle("shown", waited >= SOON_MS);
  write(badge, waited < SOON_MS ? "" : waited < LONG_MS ? words : `${words} The server is slow just now.`);
}

/** What the open tab is waiting for, or null. */
export function working(message) {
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
