// The webcam. It runs only while its dialog is open.

import { $, notify } from "./dom.js";

export async function takePhoto(onPhoto) {
  const dialog = $("#camera");
  const video = $("video", dialog);
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
  } catch {
    const cause = isSecureContext ? "No camera was found, or it was not allowed." : "Browsers allow the webcam only on HTTPS or localhost.";
    return notify(`${cause} Upload a photo instead: on a phone, that offers the camera too.`, { error: true });
  }
  dialog.onclose = () => {
    video.srcObject.getTracks().forEach((track) => track.stop());
    video.srcObject = null;
  };
  $("#snap").onclick = () => {
    if (!video.videoWidth) return;
    const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    canvas.toBlob(onPhoto, "image/jpeg", 0.95);
    dialog.close();
  };
  dialog.showModal();
}
