// The site's own files. These are the only requests that the page makes, and none has a body.

import { Unanswered } from "./unanswered.js";

export const address = (name) => new URL(`../${name}`, import.meta.url);

const BROKEN = "A download broke off. Check the connection; the page keeps trying.";
const REPLACED = "This site has been replaced by a newer one. Load the page again.";

/** A file's `json` or `text`. */
export async function download(name, kind, options = {}) {
  const response = await fetch(address(name), options).catch(() => null);
  if (response?.status === 404) throw new Error(REPLACED);
  const content = response?.ok ? await response[kind]().catch(() => undefined) : undefined;
  if (content === undefined) throw new Unanswered(BROKEN);
  return content;
}

/** Keeps what `load` gives for each name, unless it fails. */
export function remembering(load) {
  const known = new Map();
  return (name) => {
    if (!known.has(name)) {
      known.set(name, load(name));
      known.get(name).catch(() => known.delete(name));
    }
    return known.get(name);
  };
}

export const json = remembering((name) => download(name, "json"));
