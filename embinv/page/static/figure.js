// Saves faces that are on the screen as one picture. Nothing is computed again, so it can hold no other face.

import { make } from "./dom.js";
import { system } from "./state.js";

const CELL = 168;
const GAP = 10;
const LINE = 20;
const COLOURS = { ink: "#1a2130", soft: "#475467", alarm: "#b42318", caution: "#b54708", mark: "#4338ca" };

function writeLines(context, lines, x, y) {
  for (const [i, line] of lines.entries()) context.fillText(line, x, y + LINE * (i + 1) - 5, CELL);
}

async function drawTile(context, { picture, title = "", lines = [], accepted, unsure, current }, x, y) {
  const image = picture && make("img", { src: picture });
  await image?.decode();
  Object.assign(context, { fillStyle: COLOURS.ink, font: "bold 15px system-ui, sans-serif" });
  writeLines(context, [title], x, image || !lines.length ? y : y + 2 * LINE);
  const tone = accepted ? "alarm" : unsure ? "caution" : "soft";
  Object.assign(context, { fillStyle: COLOURS[tone], font: "13px system-ui, sans-serif" });
  writeLines(context, lines, x, y + (image ? LINE + CELL + 2 : 3 * LINE));
  if (image) context.drawImage(image, x, y + LINE, CELL, CELL);
  Object.assign(context, { strokeStyle: COLOURS.mark, lineWidth: 3 });
  if (current) context.strokeRect(x - 2, y + LINE - 2, CELL + 4, CELL + 4);
}

/** Rows of tiles, each with a `picture`, a `title` and `lines` below, and under them the lines of the caption. */
export async function saveFigure(rows, caption, nameParts) {
  const below = Math.max(...rows.flat().map((tile) => (tile.picture ? (tile.lines?.length ?? 0) : 0)));
  const rowHeight = CELL + LINE * (1 + below) + GAP;
  const width = GAP + Math.max(...rows.map((row) => row.length), 4) * (CELL + GAP);
  const canvas = make("canvas", { width, height: GAP + rows.length * rowHeight + LINE * caption.length + GAP });
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  context.fillRect(0, 0, canvas.width, canvas.height);
  for (const [row, tiles] of rows.entries()) {
    for (const [column, tile] of tiles.entries())
      await drawTile(context, tile, GAP + column * (CELL + GAP), GAP + row * rowHeight);
  }
  context.fillStyle = COLOURS.soft;
  for (const [i, line] of caption.entries())
    context.fillText(line, GAP, GAP + rows.length * rowHeight + LINE * (i + 0.7), width - 2 * GAP);
  const name = `${["embinv", ...nameParts]
    .filter(Boolean)
    .join("-")
    .replace(/[^\w.-]+/g, "_")}.png`;
  make("a", { href: canvas.toDataURL(), download: name }).click();
}

export const INVENTED = "Hair, background and expression are invented, and a rejected face is an invented stranger.";
export const outcome = ({ score, accepted }) =>
  accepted === undefined ? score : `${score} ${accepted ? "accepted" : system().madeUp ? "inconclusive" : "rejected"}`;
