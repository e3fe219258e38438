// A place for a face: the examples, the visitor's upload, and the buttons that choose among them.

import { insist } from "./connection.js";
import { $$, changed, make } from "./dom.js";
import { clearPassing, notify } from "./notices.js";
import { kept, stopChannels } from "./requests.js";
import { config, redraw, set, state, unlinked } from "./state.js";

const IDLE_MS = 10 * 60 * 1000;
const slots = [];
const forgetters = [];
const embeddings = new Map();
let serial = 0;

const examples = Object.fromEntries(
  Object.entries(config.examples).map(([name, example]) => [name, { ...example, id: `example ${name}`, name }]),
);

export async function embeddingOf(face, system, ask) {
  const entry = kept(embeddings, JSON.stringify([face.id, system]), () => ({}));
  entry.embedding ??= await ask("embed", { system, face: face.face });
  return entry.embedding;
}

export class Slot {
  uploads = [];
  chosen = null;
  reading = null;
  onChoice = null;
  #views = [];

  /** The `setting` names the example to show when no upload is chosen. */
  constructor(setting) {
    this.setting = setting;
    slots.push(this);
  }

  attach({ thumbs, button, input, dropZone }) {
    const hint = make("p", { className: "hint", role: "status", hidden: true });
    thumbs.before(hint);
    this.#views.push({ thumbs, hint });
    button.onclick = () => input.click();
    input.onchange = () => {
      this.upload(input.files[0]);
      input.value = "";
    };
    dropZone.ondragover = (event) => event.preventDefault();
    dropZone.ondrop = (event) => {
      event.preventDefault();
      this.upload(event.dataTransfer.files[0]);
    };
    return this;
  }

  get face() {
    return this.chosen ?? examples[state[this.setting]];
  }

  stopReading() {
    this.reading?.abort();
    this.reading = null;
  }

  get doing() {
    return this.reading ? "Looking for faces in your photo…" : null;
  }

  /** Of several faces it takes the largest, or the one nearest to the point `near`. */
  async upload(file, near) {
    if (!file) return;
    this.onChoice?.();
    this.stopReading();
    this.reading = new AbortController();
    const { signal } = this.reading;
    clearPassing();
    redraw();
    try {
      if (file.size > config.maxBytes) throw new Error(config.tooManyBytes);
      // Read here, a file that has gone is not mistaken for a server that has.
      const { count, faces, centres } = await insist("photo", new Blob([await file.arrayBuffer()]), signal);
      const title = (i) => (count > 1 ? `Face ${i + 1} of your photo` : "Your photo");
      this.uploads = faces.map((face, i) => ({ id: `upload ${++serial}`, face, title: title(i), count }));
      const distances = centres.map(([x, y], i) => (near ? Math.hypot(x - near[0], y - near[1]) : i));
      this.choose(this.uploads[distances.indexOf(Math.min(...distances))]);
    } catch (error) {
      if (!signal.aborted) notify("photo", error.message, { error: true, passing: true });
    }
    if (!signal.aborted) this.reading = null;
    redraw();
  }

  choose(face) {
    this.onChoice?.();
    this.stopReading();
    this.chosen = face.name ? null : face;
    set(face.name ? { [this.setting]: face.name } : {});
  }

  forget() {
    this.stopReading();
    Object.assign(this, { uploads: [], chosen: null });
    this.draw();
  }

  /** Without `marked`, none of its faces is the one on show. */
  draw(marked = true) {
    const faces = [...this.uploads, ...Object.values(examples)];
    const { length, 0: first } = this.uploads;
    const thumb = (face) => make("img", { src: face.face, alt: face.title });
    const button = (face) =>
      make("button", { type: "button", title: face.title, onclick: () => this.choose(face) }, thumb(face));
    for (const { thumbs, hint } of this.#views) {
      if (changed(thumbs, faces[0].id)) {
        const own = make("div", { className: "own" }, ...this.uploads.map(button));
        const others = make(
          "div",
          {},
          ...(length ? [make("span", {}, "Examples")] : []),
          ...Object.values(examples).map(button),
        );
        thumbs.replaceChildren(...(length ? [own] : []), others);
        thumbs.classList.toggle("group", length > 1);
        hint.hidden = length < 2;
        const which = first?.count > length ? `the largest ${length}` : "them";
        hint.textContent = length < 2 ? "" : `Your photo shows ${first.count} faces. Choose among ${which}.`;
      }
      for (const [i, one] of $$("button", thumbs).entries())
        one.setAttribute("aria-pressed", marked && faces[i] === this.face);
    }
  }
}

unlinked.read = () => (slots.some((slot) => slot.chosen) ? slots.map((slot) => slot.chosen?.id ?? null) : null);
unlinked.restore = (ids) => {
  for (const [i, slot] of slots.entries()) {
    slot.stopReading();
    slot.chosen = slot.uploads.find((face) => face.id === ids?.[i]) ?? null;
  }
};

/** The places of these settings show their examples again. Uploads stay on offer. */
export function restoreExamples(settings) {
  for (const slot of slots.filter((one) => settings.includes(one.setting))) {
    slot.stopReading();
    slot.chosen = null;
  }
}

/** Explore and Compare show the same face. */
export const mainSlot = new Slot("example");

export const onForget = (forgetter) => forgetters.push(forgetter);

function forget() {
  if (!slots.some((slot) => slot.uploads.length || slot.reading)) return;
  stopChannels({ all: true });
  embeddings.clear();
  for (const slot of slots) slot.forget();
  for (const forgetter of forgetters) forgetter();
  for (const image of document.querySelectorAll(".embinv :is(.face, .strip img, #details-template)"))
    image.removeAttribute("src");
  notify("photo", "Your photo was removed from this page, because the page was left alone.", { passing: true });
  redraw();
}

let idleTimer;

function wake() {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(forget, IDLE_MS);
}

for (const activity of ["pointerdown", "keydown", "input", "change", "drop", "wheel"]) {
  addEventListener(activity, wake, { capture: true, passive: true });
}
addEventListener("pagehide", forget);
