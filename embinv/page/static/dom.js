// Small helpers for the page. Text always goes in as text, never as HTML.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function write(target, text) {
  const element = typeof target === "string" ? $(target) : target;
  if (element.textContent !== text) element.textContent = text;
}

export function show(image, picture) {
  if (image.getAttribute("src") !== picture) image.src = picture;
}

/** Setting a control to what it is already still sets the browser's autofill to work. */
export function setControl(control, properties) {
  for (const [name, value] of Object.entries(properties))
    if (String(control[name]) !== String(value)) control[name] = value;
}

export const percent = (rate, digits = 0) => `${(100 * rate).toFixed(digits)}%`;
export const fmrName = (fmr) => `${100 * Number(fmr)}%`;

const drawn = new WeakMap();

/** True when `key` differs from the last one given for this element, so that costly parts redraw only then. */
export function changed(element, ...key) {
  const text = JSON.stringify(key);
  const differs = drawn.get(element) !== text;
  drawn.set(element, text);
  return differs;
}

const STALE_MS = 200;
const staleTimers = new WeakMap();

/** Mark a part as waiting for the server. Only after a moment does it look stale, so that a quick answer shows no flicker. */
export function setBusy(part, busy, onStale = () => {}) {
  if (part.getAttribute("aria-busy") === String(busy)) return;
  part.setAttribute("aria-busy", busy);
  clearTimeout(staleTimers.get(part));
  part.classList.remove("stale");
  const grow = () => {
    part.classList.add("stale");
    onStale();
  };
  if (busy) staleTimers.set(part, setTimeout(grow, STALE_MS));
}

export function fillMenu(menu, options) {
  if (changed(menu, options)) menu.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
}
