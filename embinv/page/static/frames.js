// The frames for every P of one setting: the current one first, and the rest in the background.

import { embeddingOf, onForget } from "./faces.js";
import { Channel, kept } from "./requests.js";
import { isSliding, rested } from "./rest.js";
import { blockCount, config, movedAt, redraw, size, sizes, state } from "./state.js";

const BATCH = 4;
const PAUSE_MS = 120; // The rest wait this long, in case the visitor is only passing through this setting.
const reels = new Map();
const first = new Channel("explore");
const background = new Channel("explore");
const ahead = new Channel("explore"); // A new K leaves it running, since it may be about to bring that K.
let last;

onForget(() => {
  reels.clear();
  last = undefined;
});

export const everyP = () => [...size().moves, "random"];
const attack = () => config.attacks[state.attack];
export const onDemand = () => !attack().instant && !attack().blindToP; // Each P is an attack of its own.

async function load(reel, moves, ask, inBackground) {
  if (inBackground && reel.frames.size === 1 && reel === last)
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  const embedding = await embeddingOf(reel.face, reel.settings.system, ask);
  reel.embedding = embedding;
  const asked = moves.map((p) => (p === "random" ? null : p));
  const frames = await ask("frames", { ...reel.settings, embedding, moves: asked, background: inBackground });
  for (const [i, frame] of frames.entries()) reel.frames.set(moves[i], frame);
}

function reelAt(face, k) {
  const { system, seed, attack, whiten } = state;
  const settings = { system, k, seed, attack, whiten: Boolean(whiten) };
  const key = JSON.stringify([face.id, settings]);
  return kept(reels, key, () => ({ key, face, settings, frames: new Map() }));
}

/** Get the frames that the other K would open with, if that is cheap and P rests. Returns whether it is at that. */
function lookAhead(face) {
  const others = attack().instant && !state.whiten ? sizes().filter((k) => k !== state.k) : [];
  const wanted = others.filter((k) => !reelAt(face, k).frames.has(movedAt(k)));
  const urgent = last.frames.size <= 1 || last.frames.size === everyP().length;
  if (!wanted.length || !urgent || (isSliding() && last.frames.size <= 1)) return false;
  const fetchOne = async (k, ask) => {
    const reel = reelAt(face, k);
    await load(reel, [movedAt(k)], ask, true);
    if (reel === last) redraw();
  };
  const distance = (k) => Math.abs(Math.log(k / state.k / 1.01));
  const fetchAll = (ask) => Promise.all(wanted.sort((a, b) => distance(a) - distance(b)).map((k) => fetchOne(k, ask)));
  ahead.want(`${face.id} ${state.system} ${state.seed}`, (ask) => (isSliding() ? rested() : fetchAll(ask)));
  return true;
}

export function restReel() {
  for (const channel of [first, background, ahead]) channel.stop();
}

/** The reel for the current settings. Calling this also asks the server for what the reel still lacks. */
export function currentReel(face) {
  const { p } = state;
  const reel = reelAt(face, state.k);
  const { key } = reel;
  const reshuffled = reel !== last && last?.face === face && last.settings.seed !== state.seed;
  if (reel !== last) background.stop();
  last = reel;
  const place = (moved) => (moved === "random" ? blockCount() : moved);
  const missing = everyP().filter((moved) => moved !== p && !reel.frames.has(moved));
  missing.sort((a, b) => Math.abs(place(a) - place(p)) - Math.abs(place(b) - place(p)));
  if (!reel.frames.has(p)) {
    const together = attack().blindToP;
    first.want(together ? key : `${key} ${p}`, (ask) => load(reel, together ? [p, ...missing] : [p], ask, false));
    if (reshuffled) lookAhead(face); // The server does these straight after it.
  } else {
    first.stop();
    if (!lookAhead(face) && missing.length && !onDemand())
      background.want(key, (ask) => load(reel, missing.slice(0, BATCH), ask, true));
  }
  return reel;
}
