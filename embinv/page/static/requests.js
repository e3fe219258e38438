// Keeps requests in step with the controls: what is no longer wanted is dropped, wherever it is being computed.

import { insist } from "./connection.js";
import { notify } from "./notices.js";
import { redraw, state } from "./state.js";

const KEPT = 64;
const channels = [];

/** One request at a time, for one tab. */
export class Channel {
  #key;
  #controller;
  stalled = false; // Its question was refused or stopped, and is not asked again until the settings change.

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
        this.stalled = true;
        notify(this, error.message, { error: true });
        redraw();
      },
    );
  }

  get idle() {
    return this.#key === undefined;
  }

  halt() {
    if (this.idle || this.stalled) return;
    this.#controller.abort();
    this.stalled = true;
    notify(
      this,
      "Stopped before the attacker had finished, so this says nothing of safety. Change a setting to go on.",
    );
  }

  stop() {
    if (this.idle) return;
    this.#controller.abort();
    this.#key = undefined;
    this.stalled = false;
    notify(this, "");
  }
}

export const isStalled = () => channels.some((channel) => channel.tab === state.tab && channel.stalled);

export function haltChannels() {
  for (const channel of channels) if (channel.tab === state.tab) channel.halt();
  redraw();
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
