// All settings, declared in one table and kept in the URL. Links are stored by users, so these names stay.

import { insist } from "./connection.js";
import { clearPassing, notify } from "./notices.js";
import { resolve, specsIn } from "./variants.js";
import { working } from "./working.js";

working("Loading the page…");
export const config = await insist("config");
export const LEVELS = ["template", "pairs", "key"];
export const state = {};

export const system = () => config.systems[state.system];
/** Names and labels for a menu. A retired system is listed only while a link has chosen it. */
export const systemOptions = () =>
  Object.entries(config.systems)
    .filter(([name, { retired }]) => !retired || name === state.system)
    .map(([name, { retired }]) => [name, retired ? `${name} (retired)` : name]);
export const size = () => system().sizes[state.k];
export const sizes = () => Object.keys(system().sizes).map(Number);
export const blockCount = () => size().moves.at(-1);
export const nearest = (values, target) =>
  values.reduce((a, b) => (Math.abs(b - target) <= Math.abs(a - target) ? b : a));
export const howToMeasure = () => `This is not measured yet. Run: embinv evaluate ${state.system} --save`;
export const chosenSpecs = () => specsIn(state.variants);
export const triesOffered = () => [0, ...config.tries[state.tells]];

const oneOf = (values) => (text) => values().find((value) => String(value) === text);
const below = (limit) => (text) => (/^\d+$/.test(text) && Number(text) < limit ? Number(text) : undefined);
const example = oneOf(() => Object.keys(config.examples));

/** Those that the page offers, written in full, and without rows that are as usual. */
function someSpecs(text) {
  if (text === undefined) return undefined;
  const found = specsIn(text).map((spec) => resolve(system().protections, spec));
  const chosen = new Map(
    found.filter(({ variant }) => variant).map(({ protection, variant }) => [protection, variant]),
  );
  const unusual = [...chosen].filter(([protection, variant]) => variant !== protection.variants[0]);
  return unusual.map(([, { spec }]) => spec).join(" ");
}

// In order: what a setting may be can depend on those above it. A `quiet` one is left out of links while it is unchanged.
const SETTINGS = {
  system: { read: oneOf(() => Object.keys(config.systems)), fallback: () => config.defaultSystem },
  k: { read: oneOf(sizes), fallback: () => nearest(sizes(), 32) },
  p: { read: oneOf(() => [...size().moves, "random"]), fallback: () => nearest(size().moves, blockCount() / 8) },
  seed: { read: below(config.seeds), fallback: () => 1 },
  attack: { read: oneOf(() => system().attacks), fallback: () => "direct" },
  fmr: { read: oneOf(() => config.fmrs), fallback: () => Object.keys(system().thresholds)[0] ?? config.fmrs[0] },
  example: { read: example, fallback: () => Object.keys(config.examples)[0] },
  whiten: { read: below(2), fallback: () => 0, quiet: true },
  first: { read: example, fallback: () => config.mated[0], quiet: true },
  second: { read: example, fallback: () => config.mated[1], quiet: true },
  protection: {
    read: (text) => resolve(system().protections, text ?? "").protection?.name,
    fallback: () => system().protections[0].name,
    quiet: true,
  },
  variants: { read: someSpecs, fallback: () => "", quiet: true },
  pairs: { read: oneOf(() => config.pairCounts), fallback: () => config.usualPairs, quiet: true },
  key: { read: below(config.seeds), fallback: () => config.firstKey, quiet: true },
  cell: { read: oneOf(() => ["", ...LEVELS]), fallback: () => "", quiet: true },
  details: { read: below(2), fallback: () => 0, quiet: true },
  tells: { read: oneOf(() => Object.keys(config.tries)), fallback: () => "scores", quiet: true },
  tries: { read: oneOf(triesOffered), fallback: () => 0, quiet: true },
  theme: { read: oneOf(() => ["", "light", "dark"]), fallback: () => "", quiet: true },
  results: { read: oneOf(() => ["", ...Object.keys(config.published)]), fallback: () => "", quiet: true },
  tab: { read: oneOf(() => ["explore", "compare", "match", "results"]), fallback: () => "explore" },
  step: { read: below(config.lesson.length + 1), fallback: () => 0 },
};
const NOT_OURS = /^(__|utm_)|^(view|logs|fbclid|gclid|mistyped)$/; // what hosts and trackers add to a URL
const GESTURE_MS = 700;

/** P at another K: it keeps its share of the blocks. */
export function movedAt(k) {
  const { moves } = system().sizes[k];
  return state.p === "random" ? "random" : share && nearest(moves.slice(1), share * moves.at(-1));
}

let share; // of the blocks that P was last set to, so that a trip through a coarse K does not lose it

/** A setting's value where a link gives none: the lesson step's, or else the default. */
function implied(name, step) {
  const { read, fallback } = SETTINGS[name];
  return read(config.lesson[step - 1]?.set[name]?.toString()) ?? fallback();
}

/** Everything that a lesson's step rests on. The theme and the chosen example stay as they are. */
export function settingsOf(step) {
  const before = { ...state };
  for (const name of Object.keys(SETTINGS)) state[name] = implied(name, step);
  const wanted = { ...state, step, theme: before.theme, example: before.example };
  Object.assign(state, before);
  return wanted;
}

export function readUrl() {
  const query = new URLSearchParams(location.search);
  if (query.get("protection")?.includes(":"))
    query.set("variants", `${query.get("variants") ?? ""} ${query.get("protection")}`);
  const step = SETTINGS.step.read(query.get("step"));
  const bad = [];
  for (const [name, { read }] of Object.entries(SETTINGS)) {
    const given = query.get(name)?.trim();
    if (given !== undefined && read(given) === undefined) bad.push(name);
    state[name] = read(given) ?? implied(name, step);
  }
  share = state.p / blockCount();
  const unknown = [...query.keys()].filter((name) => !Object.hasOwn(SETTINGS, name) && !NOT_OURS.test(name));
  const unusable = specsIn(query.get("variants") ?? "").filter((spec) => !resolve(system().protections, spec).variant);
  const faults = [
    query.has("mistyped") && "There is no page at that address, so this is the nearest. A link's settings follow a ?.",
    unusable.length && `The page does not offer ${unusable.join(" or ")}. The link's other rows are as it says.`,
    bad.length && `The link's value for ${bad.join(", ")} is not valid here, so the default is used.`,
    unknown.length && `The page has no setting called ${unknown.join(", ")}. Check the link's spelling.`,
  ];
  notify("link", faults.filter(Boolean).join(" "), { passing: true });
}

function query() {
  const names = Object.keys(SETTINGS).filter(
    (name) => !SETTINGS[name].quiet || state[name] !== implied(name, state.step),
  );
  return new URLSearchParams(names.map((name) => [name, state[name]]));
}

/** The settings and nothing else: a host's own parameters may hold an access token. */
export const link = () => `${location.origin}${location.pathname}?${query()}`;

/** What Back restores and no link holds: which of the visitor's own faces are chosen, by number. */
export const unlinked = { read: () => null, restore: () => {} };

function tellParent() {
  // A Space shows the page in a frame, and keeps this in its own address, which a reload then hands back.
  if (parent !== window) parent.postMessage({ queryString: `?${query()}` }, "*");
}

function writeUrl(method) {
  const theirs = [...new URLSearchParams(location.search)].filter(([name]) => name.startsWith("__"));
  history[method](unlinked.read(), "", `${location.pathname}?${new URLSearchParams([...theirs, ...query()])}`);
  tellParent();
}

const listeners = [];
let gesture = { at: -GESTURE_MS };

export const onChange = (listener) => listeners.push(listener);

export function redraw() {
  for (const listener of listeners) listener();
}

/** Each change is a step for Back, but one drag of a slider is only one. */
function remember(slider) {
  clearTimeout(gesture.timer); // Browsers limit how often the URL may change.
  const continues = slider && slider === gesture.slider && performance.now() - gesture.at < GESTURE_MS;
  gesture = { slider, at: performance.now(), timer: continues ? setTimeout(writeUrl, 150, "replaceState") : null };
  if (!continues) writeUrl("pushState");
}

export function set(changes, { slider } = {}) {
  const before = link();
  const moves = ["tab", "system"].some((name) => name in changes && changes[name] !== state[name]);
  Object.assign(state, moves && { results: "" }, changes);
  state.k = nearest(sizes(), state.k);
  if ("p" in changes) share = state.p / blockCount();
  state.p = movedAt(state.k);
  for (const [name, { read, fallback }] of Object.entries(SETTINGS))
    state[name] = read(String(state[name])) ?? fallback();
  clearPassing();
  if (link() !== before || JSON.stringify(unlinked.read()) !== JSON.stringify(history.state)) remember(slider);
  redraw();
}

addEventListener("popstate", () => {
  clearTimeout(gesture.timer);
  gesture = {};
  readUrl();
  unlinked.restore(history.state);
  tellParent();
  redraw();
});
