// Decoding and resampling for `engine/browser.py`, by the browser's own means. Python's pixels are RGB, and a canvas's RGBA.

const ENOUGH_PIXELS = 12_000_000; // A larger photo is shrunk by a whole factor, as on a computer.
const BAND = 256; // rows, so that no canvas is larger than a phone allows

export class Refusal extends Error {}

const contextOf = (width, height) => new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });

function dropAlpha(rgba, rgb, start = 0) {
  for (let from = 0, to = start; from < rgba.length; from += 4, to += 3) {
    rgb[to] = rgba[from];
    rgb[to + 1] = rgba[from + 1];
    rgb[to + 2] = rgba[from + 2];
  }
  return rgb;
}

function withAlpha(rgb, width, height) {
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0, from = 0; i < pixels.length; i++, from += 3) {
    pixels[i] = rgb[from] | (rgb[from + 1] << 8) | (rgb[from + 2] << 16) | 0xff000000;
  }
  return image;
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
      dropAlpha(context.getImageData(0, 0, width, Math.min(BAND, height - top)).data, bytes, top * width * 3);
    }
    return { shape: [height, width, 3], bytes };
  } finally {
    bitmap.close();
  }
}

/** `matrix` gives the place in the picture for each pixel of the square, counting from the pixels' centres. */
export function sample(rgb, width, height, [a, b, x, c, d, y], side) {
  const source = contextOf(width, height);
  source.putImageData(withAlpha(rgb, width, height), 0, 0);
  const target = contextOf(side, side);
  target.fillRect(0, 0, side, side);
  target.setTransform(new DOMMatrix([a, c, b, d, x + 0.5 - (a + b) / 2, y + 0.5 - (c + d) / 2]).inverse());
  target.drawImage(source.canvas, 0, 0);
  const bytes = dropAlpha(target.getImageData(0, 0, side, side).data, new Uint8Array(side * side * 3));
  return { shape: [side, side, 3], bytes };
}
