// Keeps requests in step with the controls: what is no longer wanted is dropped, on the server too.

import { notify } from "./notices.js";
import { insist } from "./server.js";
import { redraw, state } from "./state.js";
import { working } from "./working.js";

const KEPT = 64;
const channels = [];

/** One request at a time, for one tab. */
export class Channel {
  #key;
  #controller;

  constructor(tab) {
    this.tab = tab;
    channels.push(this);
  }

  /** Run `task` unless it is the one that already runs or was refused. It is handed the function to ask with. */
  want(key, task) {
    if (key === this.#key) return;
    this.stop();
    this.#key = key;
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    task((route, question) => insist(route, question, signal)).then(
      () => {
        if (!signal.aborted) this.#key = undefined;
        redraw();
      },
      (error) => {
        if (signal.aborted) return;
        notify(this, error.message, { error: true });
        working(null);
      },
    );
  }

  get idle() {
    return this.#key === undefined;
  }

  stop() {
    if (this.idle) return;
    this.#controller.abort();
    this.#key = undefined;
    notify(this, "");
  }
}

export function stopChannels({ all = false } = {}) {
  for (const channel of channels) if (all || channel.tab !== state.tab) channel.stop();
}

/** A store's value for `key`, made if need be. The store forgets what has not been asked for in a long time. */
export function kept(store, key, create) {
  const value = store.get(key) ?? create();
  store.delete(key);
  store.set(key, value);
  if (store.size > KEPT) store.delete(store.keys().next().value);
  return value;
}
