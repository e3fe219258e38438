// The Explore tab, put together from its panels.

import { takePhoto } from "./camera.js";
import { drawSliders } from "./controls.js";
import { drawDet, drawRsr } from "./curves.js";
import { $ } from "./dom.js";
import { mainSlot as slot } from "./faces.js";
import { currentReel } from "./frames.js";
import { drawOriginal, drawPipeline } from "./pipeline.js";
import { state } from "./state.js";
import { drawStrip, saveStrip } from "./strip.js";
import { drawProbe, drawSimilarity } from "./verdict.js";

slot.attach({ thumbs: $("#examples"), button: $("#upload"), input: $("#photo"), dropZone: $("#pipeline") });
$("#webcam").onclick = () => takePhoto((photo) => slot.upload(photo));
$("#save-figure").onclick = () => saveStrip(currentReel(slot.face));

export function drawExplore() {
  const reel = currentReel(slot.face);
  const frame = reel.frames.get(state.p);
  slot.draw();
  drawOriginal(slot.face);
  drawSliders(frame);
  drawStrip(reel);
  drawDet();
  drawRsr(frame);
  // Until the frame is here the last one stays, and looks stale.
  $(".stage").setAttribute("aria-busy", Boolean(slot.reading) || !frame);
  if (!frame) return;
  drawPipeline(reel, frame);
  drawSimilarity(frame);
  drawProbe(frame);
}
