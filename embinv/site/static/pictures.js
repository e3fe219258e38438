// Decoding and resampling for `engine/browser.py`. Python's pixels are RGB, and a canvas's RGBA.

import { release } from "./memory.js";

const ENOUGH_PIXELS = 12_000_000; // A larger photo is shrunk by a whole factor, as on a computer.
const BAND = 256; // rows, so that no canvas is larger than a phone allows

export class Refusal extends Error {}

const contextOf = (width, height) => new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });

const between = (first, second, share) => first + (second - first) * share;

function dropAlpha(rgba, rgb, start) {
  for (let from = 0, to = start; from < rgba.length; from += 4, to += 3) {
    rgb[to] = rgba[from];
    rgb[to + 1] = rgba[from + 1];
    rgb[to + 2] = rgba[from + 2];
  }
}

export async function decode(blob, maxPixels) {
  if (!blob.size) throw new Refusal("The file is empty. Choose the photo again, or wait until it has downloaded.");
  const bitmap = await createImageBitmap(blob).catch(() => {
    throw new Refusal(
      "The file is not an image that this browser can read, or it is damaged. Save it as JPEG or PNG. Only Safari reads HEIC and TIFF.",
    );
  });
  try {
    const pixels = bitmap.width * bitmap.height;
    if (pixels > maxPixels) {
      throw new Refusal(`The photo has more than ${maxPixels / 1e6} megapixels. Crop it or save it at a smaller size.`);
    }
    const factor = Math.max(1, Math.floor(Math.sqrt(pixels / ENOUGH_PIXELS)));
    const [width, height] = [Math.ceil(bitmap.width / factor), Math.ceil(bitmap.height / factor)];
    const bytes = new Uint8Array(width * height * 3);
    const context = Object.assign(contextOf(width, BAND), { fillStyle: "white", imageSmoothingQuality: "high" });
    for (let top = 0; top < height; top += BAND) {
      context.fillRect(0, 0, width, BAND);
      context.drawImage(bitmap, 0, -top, width, height);
      const band = context.getImageData(0, 0, width, Math.min(BAND, height - top)).data;
      dropAlpha(band, bytes, top * width * 3);
      release(band.buffer);
    }
    context.canvas.width = 0;
    return { shape: [height, width, 3], bytes };
  } finally {
    bitmap.close();
  }
}

/**
 * `matrix` gives the place in the picture for each pixel of the square, counting from the pixels' centres.
 * It is bilinear, and rounds as Pillow does. A canvas rounds otherwise, and even that moves a face's landmarks.
 */
export function sample(rgb, width, height, [a, b, x0, c, d, y0], side) {
  const bytes = new Uint8Array(side * side * 3);
  for (let row = 0, to = 0; row < side; row++) {
    for (let column = 0; column < side; column++, to += 3) {
      const x = a * column + b * row + x0;
      const y = c * column + d * row + y0;
      if (x < -0.5 || y < -0.5 || x >= width - 0.5 || y >= height - 0.5) continue;
      const across = x - Math.floor(x);
      const down = y - Math.floor(y);
      const left = 3 * Math.max(Math.floor(x), 0);
      const right = 3 * Math.min(Math.floor(x) + 1, width - 1);
      const top = 3 * width * Math.max(Math.floor(y), 0);
      const bottom = 3 * width * Math.min(Math.floor(y) + 1, height - 1);
      for (let colour = 0; colour < 3; colour++) {
        const upper = between(rgb[top + left + colour], rgb[top + right + colour], across);
        const lower = between(rgb[bottom + left + colour], rgb[bottom + right + colour], across);
        bytes[to + colour] = between(upper, lower, down);
      }
    }
  }
  return { shape: [side, side, 3], bytes };
}
