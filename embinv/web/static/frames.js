// The frames for every P of one setting: the current one first, and the rest in the background.

import { complain } from "./dom.js";
import { onForget } from "./faces.js";
import { ask } from "./server.js";
import { blockCount, redraw, size, state } from "./state.js";

const KEPT = 24;
const BATCH = 4;
const embeddings = new Map();
const reels = new Map();
const busy = { first: false, background: false };

onForget(() => [embeddings, reels].forEach((store) => store.clear()));

function kept(store, key, create) {
  const value = store.get(key) ?? create();
  store.delete(key);
  store.set(key, value);
  if (store.size > KEPT) store.delete(store.keys().next().value);
  return value;
}

async function embeddingOf(face, system) {
  const key = JSON.stringify([face.id, system]);
  try {
    return await kept(embeddings, key, () => ask("embed", { system, face: face.face }));
  } catch (error) {
    embeddings.delete(key);
    throw error;
  }
}

async function load(reel, moves, lane) {
  busy[lane] = true;
  try {
    const embedding = await embeddingOf(reel.face, reel.settings.system);
    const asked = moves.map((p) => (p === "random" ? null : p));
    const frames = await ask("frames", { ...reel.settings, embedding, moves: asked, background: lane === "background" });
    frames.forEach((frame, i) => reel.frames.set(moves[i], frame));
  } catch (error) {
    if (lane === "first") complain(error);
    reel.failed[lane] = state.p; // Moving a control tries again.
  }
  busy[lane] = false;
  redraw();
}

/** The reel for the current settings. Calling this also asks the server for what the reel still lacks. */
export function currentReel(face) {
  const { system, k, seed, attack, p } = state;
  const key = JSON.stringify([face.id, system, k, seed, attack]);
  const reel = kept(reels, key, () => ({ key, face, settings: { system, k, seed, attack }, frames: new Map(), failed: {} }));
  const from = p === "random" ? blockCount() : p;
  const missing = size().moves.filter((moved) => moved !== p && !reel.frames.has(moved));
  missing.sort((a, b) => Math.abs(a - from) - Math.abs(b - from));
  if (!reel.frames.has(p)) {
    // One search serves every P of unshuffle, so its frames come together.
    const others = attack === "unshuffle" ? [...(p === "random" ? [] : ["random"]), ...missing] : [];
    if (!busy.first && reel.failed.first !== p) load(reel, [p, ...others], "first");
  } else if (missing.length && attack !== "seed-search" && !busy.background && reel.failed.background !== p) {
    load(reel, missing.slice(0, BATCH), "background");
  }
  return reel;
}
