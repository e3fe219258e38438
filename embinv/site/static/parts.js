// The large files that the workers start from, put together from their pieces. `site/parts.py` says why they are text.

import { download, json, remembering } from "./files.js";
import { Unanswered } from "./unanswered.js";

const progress = { wanted: new Map(), arrived: new Set() };
let listener = () => {};

export function onProgress(tell) {
  listener = tell;
}

function report() {
  const sum = (files) => [...files].reduce((total, file) => total + progress.wanted.get(file) * 0.75, 0);
  listener(sum(progress.arrived), sum(progress.wanted.keys()));
}

function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const signs = atob(text);
  const bytes = new Uint8Array(signs.length);
  for (let i = 0; i < signs.length; i++) bytes[i] = signs.charCodeAt(i);
  return bytes;
}

const damaged = new Set(); // The browser's cache may hold a wrong copy of these.

async function piece({ file, size, integrity }) {
  progress.wanted.set(file, size);
  report();
  try {
    const text = await download(file, "text", { integrity, cache: damaged.has(file) ? "reload" : "default" });
    progress.arrived.add(file);
    report();
    return new Blob([fromBase64(text)]);
  } catch (error) {
    if (error instanceof Unanswered) damaged.add(file);
    throw error;
  }
}

/** A part as one gzipped Blob. */
export const part = remembering(async (name) => {
  const { site } = await json("config.json");
  return new Blob(await Promise.all(site.parts[name].map(piece)));
});
