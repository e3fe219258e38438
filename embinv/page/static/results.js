// The Results tab: the same tables and plots as the report of `embinv evaluate`.

import { $, $$, changed, fillMenu, make } from "./dom.js";
import { isDark, plot } from "./plots.js";
import { Channel } from "./requests.js";
import { config, howToMeasure, set, state, systemOptions } from "./state.js";
import { working } from "./working.js";

const menu = $("#results-system");
const body = $("#results-body");
const channel = new Channel("results");
const pages = new Map();
const published = Object.entries(config.published).map(([key, title]) => [key, `${title} (results only)`]);
menu.onchange = () => set(menu.value in config.systems ? { system: menu.value, results: "" } : { results: menu.value });

function contents() {
  const entry = (heading) => {
    const onclick = () => {
      heading.scrollIntoView();
      Object.assign(heading, { tabIndex: -1 }).focus({ preventScroll: true });
    };
    return make("li", {}, make("button", { type: "button", className: "quiet", onclick }, heading.textContent));
  };
  return make("nav", { className: "contents", ariaLabel: "Contents" }, make("ul", {}, ...$$("h3", body).map(entry)));
}

export function drawResults() {
  const name = state.results || state.system;
  fillMenu(menu, [...systemOptions(), ...published]);
  menu.value = name;
  if (pages.has(name)) channel.stop();
  else
    channel.want(name, async (ask) => pages.set(name, await ask(`results?${new URLSearchParams({ system: name })}`)));
  working(pages.has(name) ? null : "Loading the results…");
  if (!changed(body, name, pages.has(name), isDark())) return;
  if (!pages.get(name)) return body.replaceChildren(make("p", {}, pages.has(name) ? howToMeasure() : "Loading…"));
  body.innerHTML = pages.get(name); // The server's template has escaped every value in it.
  $("h2", body).after(contents());
  for (const box of $$("[data-figure]", body)) {
    const legend = make("ul", { className: "legend" });
    box.before(legend);
    plot(box, JSON.parse(box.dataset.figure), legend);
  }
}
