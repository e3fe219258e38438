// A word that needs explaining is a button. It shows that word's entry of the glossary, next to itself.

import { $, write } from "./dom.js";

const tip = $("#tip");
const MARGIN = 8;
let shown = null;

function close() {
  shown?.setAttribute("aria-expanded", false);
  shown = null;
  write(tip, "");
}

function open(button) {
  shown = button;
  button.setAttribute("aria-expanded", true);
  write(tip, $(`#term-${button.dataset.term}`).textContent);
  const [word, page] = [button, $(".embinv")].map((part) => part.getBoundingClientRect());
  const left = Math.min(word.left - page.left, page.width - tip.offsetWidth - MARGIN);
  Object.assign(tip.style, { left: `${Math.max(MARGIN, left)}px`, top: `${word.bottom - page.top + 4}px` });
}

export function wireTerms() {
  addEventListener("click", ({ target }) => {
    const button = target.closest?.("[data-term]");
    const wasOpen = button === shown;
    close();
    if (button && !wasOpen) open(button);
  });
  addEventListener("keydown", ({ key }) => ["Escape", "Tab"].includes(key) && close());
}
