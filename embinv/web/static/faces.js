// A place for a face: the examples, the visitor's upload, and the buttons that choose among them.

import { changed, complain, make, notify } from "./dom.js";
import { ask } from "./server.js";
import { config, redraw } from "./state.js";

const IDLE_MS = 10 * 60 * 1000;
const slots = [];
const forgetters = [];
let serial = 0;

const examples = Object.fromEntries(
  Object.entries(config.examples).map(([name, example]) => [name, { ...example, id: `example ${name}`, name }]),
);

export class Slot {
  uploads = [];
  chosen = null;
  reading = null;

  /** `example()` names the example to show when no upload is chosen, and `onExample` changes it. */
  constructor({ thumbs, button, input, dropZone, example, onExample }) {
    Object.assign(this, { thumbs, example, onExample });
    slots.push(this);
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
  }

  get face() {
    return this.chosen ?? examples[this.example()];
  }

  async upload(file) {
    if (!file) return;
    const reading = (this.reading = {});
    try {
      if (file.size > config.maxBytes) throw new Error(config.tooManyBytes);
      redraw();
      const { count, faces } = await ask("photo", file);
      if (this.reading !== reading) return;
      const title = (i) => (count > 1 ? `Face ${i + 1} of your photo` : "Your photo");
      this.uploads = faces.map((face, i) => ({ id: `upload ${++serial}`, face, title: title(i) }));
      this.chosen = this.uploads[0];
      notify(count > 1 ? `The photo shows ${count} faces. This is the largest; choose another from the small pictures.` : "");
    } catch (error) {
      if (this.reading === reading) complain(error);
    } finally {
      if (this.reading === reading) this.reading = null;
      redraw();
    }
  }

  choose(face) {
    this.reading = null;
    this.chosen = face.name ? null : face;
    if (face.name) this.onExample(face.name);
    redraw();
  }

  draw() {
    const faces = [...this.uploads, ...Object.values(examples)];
    if (changed(this.thumbs, faces[0].id)) {
      const thumb = (face) => make("img", { src: face.face, alt: face.title });
      const button = (face) => make("button", { type: "button", title: face.title, onclick: () => this.choose(face) }, thumb(face));
      this.thumbs.replaceChildren(...faces.map(button));
    }
    faces.forEach((face, i) => this.thumbs.children[i].setAttribute("aria-pressed", face === this.face));
  }
}

export const onForget = (forgetter) => forgetters.push(forgetter);

function forget() {
  if (!slots.some((slot) => slot.uploads.length)) return;
  for (const slot of slots) Object.assign(slot, { uploads: [], chosen: null, reading: null });
  forgetters.forEach((forgetter) => forgetter());
  notify("Your photo was removed from this page, because the page was left alone.");
  redraw();
}

let idleTimer;
for (const activity of ["pointerdown", "keydown", "input", "change", "drop", "wheel"]) {
  addEventListener(activity, () => {
    clearTimeout(idleTimer);
    idleTimer = setTimeout(forget, IDLE_MS);
  }, { capture: true, passive: true });
}
addEventListener("pagehide", forget);
