// The Results tab: the same tables and plots as the report of `embinv evaluate`.

import { $, $$, changed, complain, make } from "./dom.js";
import { isDark, plot } from "./plots.js";
import { ask } from "./server.js";
import { config, redraw, set, state } from "./state.js";

const menu = $("#results-system");
const body = $("#results-body");
const own = Object.keys(config.systems).map((name) => [name, name]);
const published = Object.entries(config.published).map(([key, title]) => [key, `${title} (results only)`]);
menu.append(...[...own, ...published].map(([value, text]) => make("option", { value }, text)));
menu.onchange = () => (menu.value in config.systems ? set({ system: menu.value }) : redraw());

export async function drawResults() {
  if (changed(menu, state.system)) menu.value = state.system;
  const name = menu.value;
  if (!changed(body, name, isDark())) return;
  body.replaceChildren(make("p", {}, "Loading…"));
  const html = await ask(`results?${new URLSearchParams({ system: name })}`).catch(complain);
  if (name !== menu.value || html === undefined) return;
  if (!html) return body.replaceChildren(make("p", {}, `No results yet. Make them with: embinv evaluate ${name} --save`));
  body.innerHTML = html; // The server's template has escaped every value in it.
  $$("[data-figure]", body).forEach((box) => plot(box, JSON.parse(box.dataset.figure)));
  redraw();
}
