// Rows of coloured blocks. A block's colour and number follow its place in the original embedding.

import { changed, make } from "./dom.js";

export const colour = (block, count) => `oklch(0.8 0.125 ${20 + (300 * (block + 0.5)) / count})`;

/** Show `order`: position i holds block order[i]. Blocks slide there from where they were. */
export function drawRow(row, order, name) {
  const count = order.length;
  if (changed(row, count)) {
    row.style.setProperty("--count", count);
    row.replaceChildren(
      ...order.map((_, block) =>
        make(
          "i",
          { style: `background-color: ${colour(block, count)}; background-image: var(--numbers-${block})` },
          block + 1,
        ),
      ),
    );
  }
  for (const [position, block] of order.entries()) {
    row.children[block].style.translate = `${100 * position}%`;
    row.children[block].classList.toggle("moved", block !== position);
  }
  row.setAttribute("aria-label", `${name}: blocks ${order.map((block) => block + 1).join(", ")}`);
}

const BARS = 96; // across a whole row

/** Each block within `part` shows its first few numbers along its foot, darker for higher. */
export function drawNumbers(part, embedding, count) {
  const each = Math.min(8, BARS / count);
  const usual = Math.hypot(...embedding) / Math.sqrt(embedding.length);
  for (let block = 0; block < count; block++) {
    const numbers = embedding.slice((block * embedding.length) / count).slice(0, each);
    const stop = (number, i) =>
      `rgb(0 0 0 / ${Math.round(40 + 40 * Math.tanh(number / usual))}%) 0 ${(100 * (i + 1)) / each}%`;
    part.style.setProperty(`--numbers-${block}`, `linear-gradient(90deg, ${numbers.map(stop)})`);
  }
}

export function drawWires(svg, order) {
  const x = (position) => (100 * (position + 0.5)) / order.length;
  const wires = order.map((block, position) => {
    const wire = document.createElementNS(svg.namespaceURI, "path");
    wire.setAttribute("d", `M${x(block)},0 C${x(block)},6 ${x(position)},4 ${x(position)},10`);
    if (block !== position) wire.style.stroke = colour(block, order.length);
    wire.classList.toggle("moved", block !== position);
    return wire;
  });
  svg.replaceChildren(...wires);
}
