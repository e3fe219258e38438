// The sliders, the menus and the shuffle buttons.

import { $, $$, fillMenu, fmrName, setControl, write } from "./dom.js";
import { blockCount, config, set, size, sizes, state, system, systemOptions } from "./state.js";

const MENUS = {
  attack: () => system().attacks.map((name) => [name, name === "direct" ? "direct (the paper's)" : name]),
  system: systemOptions,
  fmr: () => config.fmrs.map((fmr) => [fmr, fmrName(fmr)]),
  k: () => sizes().map((k) => [k, k]),
};

// Shuffles get short seeds, which a seed search can find while the visitor watches.
const newSeed = () => (state.seed + 1 + Math.floor(Math.random() * (config.shortSeeds - 1))) % config.shortSeeds;

export function wireControls() {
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
  write("#k-about", `${blockCount()}! orders, or ${size().bits.toFixed(1)} bits`);
  write("#p-about", `of ${blockCount()}, ${deployed ? "as deployed, " : ""}seed ${state.seed}`);
  setControl($("#whiten"), { checked: Boolean(state.whiten) });
  $("#deployed").classList.toggle("on", deployed);
}
