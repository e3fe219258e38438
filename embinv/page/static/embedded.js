// Inside a frame that grows to the page's height, as on a Space, nothing scrolls and so nothing sticks.
// Thin strips down the page tell which part the visitor sees, and the bars keep to its top.

import { $, make } from "./dom.js";

const STRIP = 16;

export function followVisiblePart() {
  if (parent === window) return;
  const page = $(".embinv");
  const ruler = page.appendChild(make("div", { className: "ruler", style: `--strip: ${STRIP}px` }));
  const visible = new Set();
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) visible[isIntersecting ? "add" : "delete"](target.offsetTop);
    if (visible.size) page.style.setProperty("--visible-top", `${scrollY ? 0 : Math.min(...visible) + STRIP}px`);
  });
  new ResizeObserver(() => {
    while (ruler.childElementCount * STRIP < page.offsetHeight) observer.observe(ruler.appendChild(make("i")));
  }).observe(page);
}
