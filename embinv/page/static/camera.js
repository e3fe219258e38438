// The camera, for one photo or for Live. It goes off as soon as nobody can be looking.

import { $, make } from "./dom.js";
import { notify } from "./notices.js";

const IDLE_MS = 3 * 60 * 1000;
const PROMPT_MS = 700;
const dialog = $("#camera");
let user = null; // from the click, since the browser takes a while to ask and to answer
let idleTimer;

export function closeCamera() {
  if (!user) return;
  const { video, onClose } = user;
  user = null;
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
  onClose();
}

function wake() {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => {
    if (user) notify("photo", "The camera was turned off, because the page was left alone.", { passing: true });
    closeCamera();
  }, IDLE_MS);
}

for (const activity of ["pointerdown", "keydown", "input"]) addEventListener(activity, wake, { capture: true });
for (const leaving of ["popstate", "pagehide"]) addEventListener(leaving, closeCamera);
document.addEventListener("visibilitychange", () => document.hidden && closeCamera());

/** Resolves to whether `video` now shows the camera. */
export async function openCamera(video, onClose) {
  if (user?.video === video) return false;
  closeCamera();
  const own = { video, onClose };
  user = own;
  wake();
  const wish = { video: { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 } } };
  const asking = setTimeout(
    notify,
    PROMPT_MS,
    "camera",
    "Your browser is asking whether this page may use the camera.",
  );
  const stream = await navigator.mediaDevices?.getUserMedia(wish).catch(() => null);
  clearTimeout(asking);
  notify("camera", "");
  if (user !== own) {
    for (const track of stream?.getTracks() ?? []) track.stop();
    return false;
  }
  if (!stream) {
    closeCamera();
    const cause = isSecureContext
      ? "No camera was found, or it was not allowed."
      : "Browsers allow the camera only over HTTPS, which `embinv serve --https` gives.";
    const options = { error: true, passing: true };
    notify("photo", `${cause} Upload a photo instead: on a phone, that offers the camera too.`, options);
    return false;
  }
  video.srcObject = stream;
  video.play().catch(() => {}); // WebKit pauses a hidden video that only plays by itself.
  stream.getTracks()[0].onended = () => {
    closeCamera();
    notify("photo", "The camera stopped. It was unplugged, or another program took it.", {
      error: true,
      passing: true,
    });
  };
  return true;
}

const canvas = make("canvas");

/** What the camera sees now, as a JPEG data URI whose longer side is at most `side` pixels. */
export function snapshot(video, side = 640) {
  const zoom = Math.min(1, side / Math.max(video.videoWidth, video.videoHeight));
  Object.assign(canvas, { width: video.videoWidth * zoom, height: video.videoHeight * zoom });
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0, canvas.width, canvas.height);
  const picture = canvas.toDataURL("image/jpeg", 0.85);
  canvas.width = 0;
  return picture;
}

export const asFile = (picture) => new Blob([Uint8Array.from(atob(picture.split(",")[1]), (c) => c.charCodeAt())]);

dialog.onclose = () => user?.video === $("video", dialog) && closeCamera();

export async function takePhoto(onPhoto) {
  const video = $("video", dialog);
  if (!(await openCamera(video, () => dialog.close()))) return;
  $("#snap").onclick = () => {
    if (!video.videoWidth) return;
    onPhoto(asFile(snapshot(video)));
    closeCamera();
  };
  dialog.showModal();
}
