// Where the page's questions go on a site: to answers that were computed ahead, or to Python in two workers.
// Slow work has a worker of its own, so it never holds up a slider or Live, and can be ended.

import { answeredAhead } from "./ahead.js";
import { write } from "./dom.js";
import { address, json } from "./files.js";
import { onProgress } from "./parts.js";
import { Unanswered } from "./unanswered.js";
import { Line } from "./workers.js";

export { address };

const quick = new Line();
const slow = new Line();
const FIRST_LOOK_MS = 700; // The example has the network to itself for this long.
const RETRY_MS = 2000;
const prepared = new Set();
let warming = false;

function showProgress(arrived, wanted) {
  const megabytes = (bytes) => Math.round(bytes / 1e6);
  const loading = `Loading the networks for your own face: ${megabytes(arrived)} of ${megabytes(wanted)} MB`;
  write("#readiness", arrived < wanted ? loading : "Starting the networks…");
}

async function warmUp(system) {
  onProgress(showProgress);
  try {
    await quick.ask("warm", system, { system, background: true });
  } catch (error) {
    write("#readiness", error.message);
    if (error instanceof Unanswered) setTimeout(warmUp, RETRY_MS, system);
    return;
  }
  onProgress(() => {});
  write("#readiness", "");
  performance.mark("ready");
  navigator.serviceWorker?.register("offline.js").catch(() => {}); // Without it the page only needs a network.
}

/** While the visitor reads the example's row, its attackers get ready for the next face. */
function prepareRow(question) {
  const { system, spec } = question;
  if (prepared.has(`${system} ${spec}`)) return;
  prepared.add(`${system} ${spec}`);
  slow.ask("ladder", question, { system, background: true }).catch(() => {});
}

function lineFor(config, route, { attack }) {
  const isSlow = route === "ladder" || route === "asking" || (attack && !config.attacks[attack].instant);
  return isSlow ? slow : quick;
}

const protectionOf = (config, { system, spec }) =>
  config.systems[system]?.protections.find(({ variants }) => variants.some((variant) => variant.spec === spec));

export async function ask(route, question, signal) {
  if (route === "ping") return true;
  const config = await json("config.json");
  if (route === "config") return config;
  if (route.startsWith("results?")) {
    const name = new URLSearchParams(route.split("?")[1]).get("system");
    return json(`results/${[...Object.keys(config.systems), ...Object.keys(config.published)].indexOf(name)}.json`);
  }
  const { system, background } = question;
  if (!warming) setTimeout(warmUp, FIRST_LOOK_MS, system ?? config.defaultSystem);
  warming = true;
  const known = await answeredAhead(config, route, question);
  signal?.throwIfAborted();
  const protection = protectionOf(config, question);
  if (known && route === "ladder" && protection.runsInBrowsers) prepareRow(question);
  if (known) return known;
  if (protection && !protection.runsInBrowsers) {
    throw new Error(
      `${protection.title} needs a library that browsers lack. Its faces were computed when this site was built, for the examples with key ${config.firstKey}. The verdicts that were measured on many faces still stand.`,
    );
  }
  return lineFor(config, route, question).ask(route, question, { system, signal, background });
}
