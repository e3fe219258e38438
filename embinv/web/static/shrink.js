// A phone's photo has far more pixels than a face needs, so it is shrunk here before it travels.

const SMALL_BYTES = 1_500_000;

/** A smaller JPEG, or the file itself if it is small or the browser cannot decode it. */
export async function shrunken(file, enoughPixels) {
  // Browsers clip or reject deep grey and rare formats, which the server reads properly.
  if (file.size < SMALL_BYTES || !/^image\/(jpeg|webp|avif|hei[cf])$/.test(file.type)) return file;
  try {
    const bitmap = await createImageBitmap(file);
    const zoom = Math.min(1, Math.sqrt(enoughPixels / (bitmap.width * bitmap.height)));
    const canvas = new OffscreenCanvas(Math.round(bitmap.width * zoom), Math.round(bitmap.height * zoom));
    const context = Object.assign(canvas.getContext("2d", { alpha: false, willReadFrequently: true }), {
      fillStyle: "white",
      imageSmoothingQuality: "low",
    });
    if (zoom < 0.4) context.imageSmoothingQuality = "medium";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    bitmap.close();
    return await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
  } catch {
    return file;
  }
}
