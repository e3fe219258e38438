// The notice bar. Each notice belongs to a cause, and goes when that cause does.

import { $, write } from "./dom.js";

const notices = new Map();

function draw() {
  const last = [...notices.values()].at(-1);
  $("#notice").hidden = !last;
  $("#notice").classList.toggle("error", Boolean(last?.error));
  write("#notice p", last?.message ?? "");
}

/** An empty message withdraws the notice. A `passing` one also goes when the visitor next changes something. */
export function notify(cause, message, { error = false, passing = false } = {}) {
  notices.delete(cause);
  if (message) notices.set(cause, { message, error, passing });
  draw();
}

export function clearPassing() {
  for (const [cause, { passing }] of notices) if (passing) notify(cause, "");
}

$("#notice button").onclick = () => notify([...notices.keys()].at(-1), "");
