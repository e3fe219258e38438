// The visitor's faces, which are one list for all tabs, and the places that each show one of them or an example.

import { insist } from "./connection.js";
import { $$, changed, make, write } from "./dom.js";
import { clearPassing, notify } from "./notices.js";
import { kept, stopChannels } from "./requests.js";
import { config, redraw, set, state, unlinked } from "./state.js";

const IDLE_MS = 10 * 60 * 1000;
const slots = [];
const forgetters = [];
const embeddings = new Map();
let own = []; // the newest photo's faces first
let photos = 0;
let serial = 0;

const examples = Object.fromEntries(
  Object.entries(config.examples).map(([name, example]) => [name, { ...example, id: `example ${name}`, name }]),
);

export async function embeddingOf(face, system, ask) {
  const entry = kept(embeddings, JSON.stringify([face.id, system]), () => ({}));
  entry.embedding ??= await ask("embed", { system, face: face.face });
  return entry.embedding;
}

function added({ count, faces }) {
  photos += 1;
  const photo = photos > 1 ? `photo ${photos}` : "photo";
  const title = (i) => (count > 1 ? `Face ${i + 1} of your ${photo}` : `Your ${photo}`);
  const found = faces.map((face, i) => ({
    id: `own ${++serial}`,
    face,
    title: title(i),
    count,
    offered: faces.length,
  }));
  own = [...found, ...own];
  return found;
}

function groupHint({ count, offered } = {}) {
  if (!(count > 1)) return "";
  return `Your photo shows ${count} faces. Choose among ${count > offered ? `the largest ${offered}` : "them"}.`;
}

export class Slot {
  chosen = null;
  reading = null;
  fault = ""; // why the last photo for this place could not be used
  onChoice = null;
  #views = [];

  /** The `setting` names the example to show when none of the visitor's faces is chosen. */
  constructor(setting) {
    this.setting = setting;
    slots.push(this);
  }

  attach({ thumbs, button, input }) {
    const hint = make("p", { className: "hint", role: "status", hidden: true });
    thumbs.before(hint);
    this.#views.push({ thumbs, hint });
    button.onclick = () => input.click();
    input.onchange = () => {
      this.upload(input.files[0]);
      input.value = "";
    };
    return this;
  }

  get face() {
    return this.chosen ?? examples[state[this.setting]];
  }

  stopReading() {
    this.reading?.abort();
    this.reading = null;
    this.fault = "";
  }

  get doing() {
    return this.reading ? "Looking for faces in your photo…" : null;
  }

  /** Of several faces it takes the photo's subject, or the one nearest to the point `near`. */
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
      const answer = await insist("photo", new Blob([await file.arrayBuffer()]), signal);
      const distances = answer.centres.map(([x, y], i) => (near ? Math.hypot(x - near[0], y - near[1]) : i));
      this.choose(added(answer)[distances.indexOf(Math.min(...distances))]);
    } catch (error) {
      if (signal.aborted) return;
      this.fault = error.message;
      if (this === mainSlot) notify("photo", error.message, { error: true, passing: true });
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

  #fill(thumbs) {
    const button = (face) => {
      const picture = make("img", { src: face.face, alt: face.title });
      return make("button", { type: "button", title: face.title, onclick: () => this.choose(face) }, picture);
    };
    const others = make("div", {}, ...Object.values(examples).map(button));
    thumbs.replaceChildren(others);
    if (own.length) {
      others.prepend(make("span", {}, "Examples"));
      thumbs.prepend(make("div", { className: "own" }, ...own.map(button)));
    }
    thumbs.classList.toggle("group", own.length > 3 || own[0]?.count > 1);
  }

  /** Without `marked`, none of the faces is the one on show. */
  draw(marked = true) {
    const faces = [...own, ...Object.values(examples)];
    for (const { thumbs, hint } of this.#views) {
      if (changed(thumbs, faces[0].id)) this.#fill(thumbs);
      write(hint, groupHint(this.chosen ?? undefined));
      hint.hidden = !hint.textContent;
      for (const [i, one] of $$("button", thumbs).entries())
        one.setAttribute("aria-pressed", marked && faces[i] === this.face);
    }
  }
}

unlinked.read = () => (slots.some((slot) => slot.chosen) ? slots.map((slot) => slot.chosen?.id ?? null) : null);
unlinked.restore = (ids) => {
  for (const [i, slot] of slots.entries()) {
    slot.stopReading();
    slot.chosen = own.find((face) => face.id === ids?.[i]) ?? null;
  }
};

/** The places of these settings show their examples again. The visitor's faces stay on offer. */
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
  if (!own.length && !slots.some((slot) => slot.reading)) return;
  stopChannels({ all: true });
  embeddings.clear();
  own = [];
  photos = 0;
  restoreExamples(slots.map((slot) => slot.setting));
  for (const slot of slots) slot.draw();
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
