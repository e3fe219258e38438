// The Explore tab, put together from its panels.

import { takePhoto } from "./camera.js";
import { drawSliders } from "./controls.js";
import { drawDet, drawRsr } from "./curves.js";
import { $, changed, setBusy, write } from "./dom.js";
import { mainSlot as slot } from "./faces.js";
import { currentReel, restReel } from "./frames.js";
import { isCurrent, live } from "./live.js";
import { drawOriginal, drawPipeline } from "./pipeline.js";
import { config, redraw, state } from "./state.js";
import { drawStrip, saveStrip } from "./strip.js";
import { drawGenderProbe, drawSimilarity } from "./verdict.js";
import { working } from "./working.js";

slot.attach({ thumbs: $("#examples"), button: $("#upload"), input: $("#photo") });
$("#webcam").onclick = () => takePhoto((photo) => slot.upload(photo));
$("#save-figure").onclick = () => saveStrip(currentReel(slot.face));

const FACE_FIRST_MS = 80; // At a new K, the film strip and the plots would hold up the face, so they follow it.
const LAG_MS = 1000;
let waitingUntil = 0;
let waitTimer;

const attacking = () =>
  config.attacks[state.attack].instant ? "Rebuilding the face…" : `The attacker ${state.attack} is at work…`;

function drawFrame(frame, embedding) {
  drawPipeline(frame, embedding);
  drawSimilarity(frame);
  drawGenderProbe(frame);
}

function drawCameraParts() {
  $("[data-page=explore]").classList.toggle("is-live", Boolean(live));
  $("#live").classList.toggle("on", Boolean(live));
  write("#live", live ? "Stop" : "Live");
  $("#mirror").hidden = $("#freeze").hidden = !live;
  $("#freeze").disabled = !live?.frame || live.lost;
  $("#webcam").disabled = Boolean(live);
  $(".stage").classList.toggle("nobody", Boolean(live?.lost));
  $("#no-face").hidden = !live?.lost;
  $("#similarity .reading").setAttribute("aria-live", live ? "off" : "polite");
}

function drawLive() {
  const frame = isCurrent() ? live.frame : null;
  const others = live.count > 1 ? `, following one of ${live.count} faces` : "";
  restReel();
  drawSliders(frame);
  setBusy($(".stage"), !frame || live.lost);
  working(frame || live.lost ? null : live.frame ? attacking() : "Waiting for the camera…");
  drawDet();
  if (live.lost) {
    for (const picture of [$("#original"), $("#reconstruction")]) picture.removeAttribute("src");
    return write("#credit", "The camera is on. Nothing is stored.");
  }
  if (!frame) return;
  const lag =
    live.lag > LAG_MS ? ` This attacker is slow, so these faces are ${Math.round(live.lag / 1000)} s old.` : "";
  drawOriginal({ face: live.face, title: `The camera is on${others}.${lag || " Nothing is stored."}` });
  drawFrame(frame, live.embedding);
}

export function drawExplore() {
  drawCameraParts();
  slot.draw(!live);
  if (live) return drawLive();
  const reel = currentReel(slot.face);
  const frame = reel.frames.get(state.p);
  drawOriginal(slot.face);
  drawSliders(frame);
  setBusy($(".stage"), Boolean(slot.reading) || !frame, redraw);
  working(slot.doing ?? (frame ? null : attacking()), { stoppable: !slot.reading });
  // Until the frame is here the last one stays. If it comes soon, one repaint serves for all panels.
  if (changed($("#strip-progress"), state.k)) waitingUntil = performance.now() + FACE_FIRST_MS;
  const wait = waitingUntil - performance.now();
  if (wait > 0) {
    clearTimeout(waitTimer);
    waitTimer = setTimeout(redraw, wait);
    $("#strip-progress").className = "";
  } else if (frame || $(".stage.stale")) {
    drawStrip(reel);
    drawDet();
    drawRsr(frame);
  }
  if (!frame || slot.reading || wait > 0) $("#save-figure").disabled = true;
  if (frame) drawFrame(frame, reel.embedding);
}
