// The Explore tab, put together from its panels.

import { takePhoto } from "./camera.js";
import { drawSliders } from "./controls.js";
import { $ } from "./dom.js";
import { Slot, onForget } from "./faces.js";
import { currentReel } from "./frames.js";
import { drawPipeline } from "./pipeline.js";
import { drawDet, drawRsr } from "./plots.js";
import { set, state } from "./state.js";
import { drawStrip, saveFigure } from "./strip.js";
import { drawProbe, drawSimilarity } from "./verdict.js";

const slot = new Slot({
  thumbs: $("#examples"),
  button: $("#upload"),
  input: $("#photo"),
  dropZone: $("#pipeline"),
  example: () => state.example,
  onExample: (example) => set({ example }),
});

$("#webcam").onclick = () => takePhoto((photo) => slot.upload(photo));
$("#save-figure").onclick = () => saveFigure(slot.face);
onForget(() => document.querySelectorAll("[data-page=explore] :is(.face, .strip img)").forEach((image) => image.removeAttribute("src")));

export function drawExplore() {
  const reel = currentReel(slot.face);
  const frame = reel.frames.get(state.p);
  slot.draw();
  drawSliders(frame);
  // Until the frame is here, the last good one stays.
  $(".stage").setAttribute("aria-busy", Boolean(slot.reading) || (!frame && reel.failed.first !== state.p));
  if (!frame) return;
  drawPipeline(reel, frame);
  drawSimilarity(frame);
  drawProbe(frame);
  drawStrip(reel);
  drawDet();
  drawRsr(frame);
}
