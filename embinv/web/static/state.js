// All settings, declared in one table and kept in the URL. Links are stored by users, so these names stay.

import { ask } from "./server.js";

export const config = await ask("config");
export const state = {};

export const system = () => config.systems[state.system];
export const size = () => system().sizes[state.k];
export const sizes = () => Object.keys(system().sizes).map(Number);
export const blockCount = () => size().moves.at(-1);
export const nearest = (values, target) => values.reduce((a, b) => (Math.abs(b - target) <= Math.abs(a - target) ? b : a));

const oneOf = (values) => (text) => values().find((value) => String(value) === text);
const below = (limit) => (text) => (/^\d+$/.test(text) && Number(text) < limit ? Number(text) : undefined);

// In order: what a setting may be can depend on those above it.
const SETTINGS = {
  system: { read: oneOf(() => Object.keys(config.systems)), fallback: () => config.defaultSystem },
  k: { read: oneOf(sizes), fallback: () => nearest(sizes(), 32) },
  p: { read: oneOf(() => [...size().moves, "random"]), fallback: () => nearest(size().moves, blockCount() / 8) },
  seed: { read: below(config.seeds), fallback: () => 1 },
  attack: { read: oneOf(() => Object.keys(config.attacks)), fallback: () => "direct" },
  fmr: { read: oneOf(() => config.fmrs), fallback: () => config.fmrs[0] },
  example: { read: oneOf(() => Object.keys(config.examples)), fallback: () => Object.keys(config.examples)[0] },
  tab: { read: oneOf(() => ["explore", "match", "results"]), fallback: () => "explore" },
  step: { read: below(config.lesson.length + 1), fallback: () => 0 },
};

/** Fill the state from the URL, and return the names of the values that were no good. */
export function readUrl() {
  const query = new URLSearchParams(location.search);
  const step = config.lesson[SETTINGS.step.read(query.get("step")) - 1];
  const bad = [];
  for (const [name, { read, fallback }] of Object.entries(SETTINGS)) {
    const given = query.get(name)?.trim();
    if (given !== undefined && read(given) === undefined) bad.push(name);
    state[name] = read(given) ?? read(String(step?.set[name])) ?? fallback();
  }
  return bad;
}

export function link() {
  const url = new URL(location.href);
  for (const name of Object.keys(SETTINGS)) url.searchParams.set(name, state[name]);
  return url.href;
}

const listeners = [];
let urlTimer;

export const onChange = (listener) => listeners.push(listener);
export const redraw = () => listeners.forEach((listener) => listener());

export function set(changes) {
  const blocksBefore = blockCount();
  const before = state.p;
  Object.assign(state, changes);
  state.k = nearest(sizes(), state.k);
  if (state.p !== "random") {
    const kept = "p" in changes ? state.p : (before * blockCount()) / blocksBefore; // P keeps its share of N.
    state.p = kept && nearest(size().moves.slice(1), kept);
  }
  clearTimeout(urlTimer); // Browsers limit how often the URL may change.
  urlTimer = setTimeout(() => history.replaceState(null, "", link()), 150);
  redraw();
}
