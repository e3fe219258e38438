// The webcam. It runs only while its dialog is open.

import { $, make } from "./dom.js";
import { notify } from "./notices.js";

const dialog = $("#camera");
const video = $("video", dialog);
let inUse = false; // from the click, since the browser takes a while to ask and to answer

dialog.onclose = () => {
  for (const track of video.srcObject.getTracks()) track.stop();
  video.srcObject = null;
  inUse = false;
};

export async function takePhoto(onPhoto) {
  if (inUse) return;
  inUse = true;
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
  } catch {
    inUse = false;
    const cause = isSecureContext
      ? "No camera was found, or it was not allowed."
      : "Browsers allow the webcam only on HTTPS or localhost.";
    return notify("photo", `${cause} Upload a photo instead: on a phone, that offers the camera too.`, {
      error: true,
      passing: true,
    });
  }
  $("#snap").onclick = () => {
    if (!video.videoWidth) return;
    const canvas = make("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    canvas.toBlob(onPhoto, "image/jpeg", 0.95);
    dialog.close();
  };
  dialog.showModal();
}
