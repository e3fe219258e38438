// Rows of coloured blocks. A block's colour and number follow its place in the original embedding.

import { changed, make } from "./dom.js";

export const colour = (block, count) => `oklch(0.8 0.125 ${20 + (300 * (block + 0.5)) / count})`;

/** Show `order`: position i holds block order[i]. Blocks slide there from where they were. */
export function drawRow(row, order, name) {
  const count = order.length;
  if (changed(row, count)) {
    row.style.setProperty("--count", count);
    row.replaceChildren(
      ...order.map((_, block) => make("i", { style: `background: ${colour(block, count)}` }, block + 1)),
    );
  }
  for (const [position, block] of order.entries()) {
    row.children[block].style.translate = `${100 * position}%`;
    row.children[block].classList.toggle("moved", block !== position);
  }
  row.setAttribute("aria-label", `${name}: blocks ${order.map((block) => block + 1).join(", ")}`);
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
