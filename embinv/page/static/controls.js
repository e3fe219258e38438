// The sliders, the menus and the shuffle buttons.

import { $, $$, changed, fillMenu, fmrName, setControl, write } from "./dom.js";
import { blockCount, config, set, size, sizes, state, system, systemOptions } from "./state.js";

const ATTACKERS = {
  direct: "takes it as stored (the paper's)",
  "known-seed": "knows the shuffle (known-seed)",
  "seed-search": "guesses the seed (seed-search)",
  unshuffle: "solves the jigsaw (unshuffle)",
  learned: "learns from examples (learned)",
  "own-pairs": "learns from a few (own-pairs)",
  comparator: "uses match scores (comparator)",
};
const MENUS = {
  attack: () => system().attacks.map((name) => [name, ATTACKERS[name] ?? name]),
  system: systemOptions,
  fmr: () => config.fmrs.map((fmr) => [fmr, fmrName(fmr)]),
  k: () => sizes().map((k) => [k, k]),
};

// Shuffles get short seeds, which a seed search can find while the visitor watches.
const newSeed = () => (state.seed + 1 + Math.floor(Math.random() * (config.shortSeeds - 1))) % config.shortSeeds;

function ordersText(bits) {
  const words = new Intl.NumberFormat("en", { notation: "compact", compactDisplay: "long" });
  return bits < 49 ? words.format(Math.round(2 ** bits)) : `a ${Math.ceil(bits * Math.log10(2))}-digit number of`;
}

function showMore(shown) {
  $("#expert").hidden = !shown;
  $("#more").setAttribute("aria-expanded", shown);
}

/** A touch moves a slider at once. If the finger then turns out to scroll the page, the slider goes back. */
function spareScrolling(slider) {
  let before;
  slider.addEventListener("pointerdown", () => (before = slider.value));
  slider.addEventListener("pointercancel", () => {
    if (slider.value === before) return;
    slider.value = before;
    slider.dispatchEvent(new Event("input"));
  });
}

export function wireControls() {
  $$("input[type=range]").forEach(spareScrolling);
  $("#more").onclick = () => showMore($("#expert").hidden);
  $("#k").oninput = (event) => set({ k: sizes()[event.target.value] }, { slider: "k" });
  $("#p").oninput = (event) => set({ p: size().moves[event.target.value] }, { slider: "p" });
  $("#whiten").onchange = (event) => set({ whiten: Number(event.target.checked) });
  $("#reshuffle").onclick = () => set({ seed: newSeed() });
  $("#deployed").onclick = () => set({ p: "random", seed: newSeed() });
  for (const menu of $$("select[data-setting]")) menu.onchange = () => set({ [menu.dataset.setting]: menu.value });
}

export function drawMenus() {
  for (const menu of $$("select[data-setting]")) {
    fillMenu(menu, MENUS[menu.dataset.setting]());
    setControl(menu, { value: state[menu.dataset.setting] });
  }
}

export function drawSlider(slider, values, value) {
  const index = values.indexOf(value);
  setControl(slider, { max: values.length - 1, value: index });
  slider.setAttribute("aria-valuetext", value);
  slider.style.setProperty("--share", index / Math.max(1, values.length - 1));
  write(`#${slider.id}-value`, String(value));
}

export function drawSliders(frame) {
  const deployed = state.p === "random";
  drawSlider($("#k"), sizes(), state.k);
  const moved = deployed ? frame?.moved : state.p;
  $("#p").classList.toggle("unknown", moved === undefined);
  if (moved === undefined) {
    $("#p").setAttribute("aria-valuetext", "not known yet");
    write("#p-value", "…");
  } else drawSlider($("#p"), size().moves, moved);
  $("#k").style.setProperty("--fill", size().colour);
  write("#k-about", `${ordersText(size().bits)} orders`);
  write("#p-about", `of ${blockCount()}${deployed ? ", as deployed" : ""}`);
  write("#seed-value", String(state.seed));
  write("#bits-value", size().bits.toFixed(1));
  const unusual = state.whiten || state.system !== config.defaultSystem || state.fmr !== config.fmrs[0];
  if (changed($("#expert"), Boolean(unusual)) && unusual) showMore(true);
  setControl($("#whiten"), { checked: Boolean(state.whiten) });
  $("#deployed").classList.toggle("on", deployed);
}
