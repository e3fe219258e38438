// Where the page's questions go when a server shows it.

import { Unanswered } from "./unanswered.js";

export const address = (route) => new URL(`../${route}`, import.meta.url);

const CHECK_MS = 6000;
const LONGEST_MS = 180_000;
const visitor = Math.random().toString(36).slice(2); // The server lets visitors take turns.

/** A long wait is fine while the server still answers a ping. One that does not has stalled. */
function watchdog(route, signal) {
  const controller = new AbortController();
  signal?.addEventListener("abort", () => controller.abort(), { signal: controller.signal });
  const began = performance.now();
  const timer = setInterval(async () => {
    if (route === "ping") controller.abort();
    else if (performance.now() - began > LONGEST_MS) controller.abort("slow");
    else if (!(await ask("ping").catch(() => false))) controller.abort();
  }, CHECK_MS);
  controller.signal.onabort = () => clearInterval(timer);
  return controller;
}

export async function ask(route, question, signal) {
  const body = question instanceof Blob ? question : JSON.stringify(question);
  signal?.throwIfAborted();
  const watch = watchdog(route, signal);
  const options = { method: question ? "POST" : "GET", body, signal: watch.signal, headers: { "x-visitor": visitor } };
  let response;
  let answer;
  try {
    response = await fetch(address(route), options);
    answer = await response.json();
  } catch {
    signal?.throwIfAborted();
    if (watch.signal.reason === "slow")
      throw new Error("That took over three minutes, so the page gave up. Try again.");
    throw new Unanswered("The server did not answer. The page keeps trying.");
  } finally {
    watch.abort();
  }
  if (response.status === 503) throw new Unanswered("The server is busy. The page keeps trying.");
  if (!response.ok) throw new Error(answer.error ?? "The server could not do that.");
  return answer;
}
