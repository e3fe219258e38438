// The live mirror. One frame is under way at a time, and the next is taken only then, so none grows stale in a queue.

import { asFile, closeCamera, openCamera, snapshot } from "./camera.js";
import { recovered } from "./connection.js";
import { $ } from "./dom.js";
import { mainSlot as slot } from "./faces.js";
import { notify } from "./notices.js";
import { redraw, state, system } from "./state.js";
import { ask } from "./transport.js";
import { Unanswered } from "./unanswered.js";
import { verdictOf } from "./verdict.js";

const SIDE = 480; // px
const COUNTED = 12; // The faces are counted in one frame of so many. In the others the chosen one is only followed.
const PACE_MS = 60;
const CALM_PACE_MS = 2000; // for those who ask for less motion
const SETTLE_MS = 1000; // A verdict shows once it has held for this long.
const LOST_MS = 500;
const FORGOTTEN_MS = 2000; // After this long with no face, the largest is chosen anew.
const video = $("#mirror video");
const lessMotion = matchMedia("(prefers-reduced-motion: reduce)");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** While the camera is on: the latest answer that showed a face, and whether that face is `lost` by now. */
export let live = null;

function settings() {
  const { system, k, seed, attack, whiten, p } = state;
  return { system, k, seed, attack, whiten: Boolean(whiten), moved: p === "random" ? null : p };
}

export const isCurrent = () => live?.key === JSON.stringify(settings());

/** Only to tell whether smoothing would blend two people. */
function isSamePerson(first, second) {
  const sum = (term) => first.reduce((total, value, i) => total + term(value, second[i]), 0);
  const score = system().metric === "cosine" ? sum((a, b) => a * b) : -Math.sqrt(sum((a, b) => (a - b) ** 2));
  return score > (system().thresholds[state.fmr] ?? Infinity);
}

/** While one person stays, the gender probe's guess is smoothed, and a verdict that has just changed is `unsettled`. */
function calmed(frame, embedding, key, now) {
  const before = live.key === key && isSamePerson(embedding, live.embedding) ? live.frame : null;
  if (!before) live.changedAt = -SETTLE_MS;
  else if (verdictOf(before).accepted !== verdictOf(frame).accepted) live.changedAt = now;
  const share = lessMotion.matches ? 1 : 0.25;
  const smooth = ([name, value]) => [
    name,
    before && value !== null ? share * value + (1 - share) * before.gender[name] : value,
  ];
  const gender = Object.fromEntries(Object.entries(frame.gender).map(smooth));
  return { ...frame, gender, unsettled: now - live.changedAt < SETTLE_MS };
}

async function next(own) {
  const takenAt = performance.now();
  const picture = snapshot(video, SIDE);
  const asked = settings();
  const near = takenAt - own.seenAt < FORGOTTEN_MS + CALM_PACE_MS * lessMotion.matches ? own.centre : null;
  const landmarks = ++own.taken % COUNTED && takenAt - own.seenAt + own.lag < LOST_MS ? own.landmarks : null;
  const { dropped, frame, ...found } = await ask("live", { ...asked, picture, near, landmarks }, own.stop.signal);
  const key = JSON.stringify(asked);
  if (live !== own || dropped) return;
  const answeredAt = performance.now();
  if (frame) {
    const calm = calmed(frame, found.embedding, key, takenAt);
    if (own.taken % 2 && landmarks && own.key === key) found.embedding = own.embedding; // Its bars are costly to paint.
    Object.assign(own, found, { frame: calm, key, picture, seenAt: answeredAt, lag: answeredAt - takenAt });
  }
  own.lost = !frame && answeredAt - own.seenAt > LOST_MS;
  // It is drawn once the next frame is on its way, so that the server and the browser work at the same time.
  requestAnimationFrame(() => {
    redraw();
    if (frame) performance.measure("live frame", { start: takenAt });
  });
}

async function run(own) {
  while (live === own) {
    const began = performance.now();
    const key = JSON.stringify(settings());
    try {
      if (video.videoWidth) await next(own);
    } catch (error) {
      if (live !== own) return;
      if (!(error instanceof Unanswered)) {
        notify("photo", error.message, { error: true, passing: true });
        return closeCamera();
      }
      own.key = null;
      redraw();
      await recovered(error.message);
    }
    const pace = lessMotion.matches && own.frame ? CALM_PACE_MS : PACE_MS;
    while (performance.now() < began + pace && key === JSON.stringify(settings()))
      await pause(Math.min(PACE_MS, began + pace - performance.now()));
    if (performance.getEntriesByName("live frame").length > 1000) performance.clearMeasures();
  }
}

function ended() {
  live?.stop.abort();
  live = null;
  slot.onChoice = null;
  redraw();
}

$("#live").onclick = async () => {
  if (live) return closeCamera();
  if (!(await openCamera(video, ended))) return;
  slot.stopReading();
  live = { stop: new AbortController(), taken: 0, lag: 0, seenAt: -FORGOTTEN_MS - CALM_PACE_MS };
  slot.onChoice = closeCamera;
  redraw();
  run(live);
};

$("#freeze").onclick = () => slot.upload(asFile(live.picture), live.centre);

// The second click of a double click on Stop or Freeze would land on whatever is there by then.
let lastClicked;
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && lastClicked) return event.stopPropagation();
    lastClicked = event.target.closest?.("#live, #freeze");
  },
  { capture: true },
);
