// A worker that runs the page's Python, and the line of questions that wait for it.

import { json } from "./files.js";
import { part } from "./parts.js";

const RUNTIME = ["pyodide", "stdlib", "packages", "onnxruntime"];
const GRACE_MS = 2500; // Work that nobody wants any more may go on this long, since a new worker takes seconds to start.
const START_MS = 180_000;
const DIED =
  "This device ran out of memory, or the browser stopped the work. Close other tabs or use a smaller photo, and try again.";

/** One that starts from a Blob is bound by the page's content security policy. One from a file would not be. */
function newWorker() {
  const source = `import ${JSON.stringify(new URL("worker.js", import.meta.url))};`;
  return new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });
}

export class Line {
  #worker = null;
  #has = new Set(); // the parts that this worker holds
  #waiting = [];
  #current = null;
  #fail = null;

  /** A `background` question gives way to all others. */
  ask(route, question, { system, signal, background = false }) {
    return new Promise((resolve, reject) => {
      const job = { route, question, system, signal, background, resolve, reject };
      signal?.addEventListener("abort", () => this.#drop(job), { once: true });
      this.#waiting.push(job);
      this.#next();
    });
  }

  #drop(job) {
    job.reject(job.signal.reason);
    this.#waiting = this.#waiting.filter((other) => other !== job);
    const endIfStillAtIt = () => this.#current === job && job.began && this.#end(job.signal.reason);
    if (this.#current === job) setTimeout(endIfStillAtIt, GRACE_MS);
  }

  #end(error) {
    this.#worker?.terminate();
    this.#worker = null;
    this.#has.clear();
    this.#fail?.(error);
  }

  #call(message) {
    return new Promise((resolve, reject) => {
      this.#fail = reject;
      this.#worker.onerror = (event) => {
        event.preventDefault();
        this.#end(new Error(DIED));
      };
      this.#worker.onmessage = ({ data }) => {
        if (data.fatal) this.#end(new Error(data.fatal === true ? DIED : data.fatal));
        else resolve(data.reply);
      };
      this.#worker.postMessage(message);
    });
  }

  async #prepare(system) {
    const { site } = await json("config.json");
    const names = [...RUNTIME, ...(site.needs[system] ?? [])].filter((name) => !this.#has.has(name));
    if (!names.length) return;
    const parts = Object.fromEntries(await Promise.all(names.map(async (name) => [name, await part(name)])));
    this.#worker ??= newWorker();
    const timer = setTimeout(() => this.#end(new Error(DIED)), START_MS);
    await this.#call({ parts, maxPixels: site.maxPixels }).finally(() => clearTimeout(timer));
    for (const name of names) this.#has.add(name);
  }

  async #next() {
    if (this.#current || !this.#waiting.length) return;
    const job = this.#waiting.find(({ background }) => !background) ?? this.#waiting[0];
    this.#waiting.splice(this.#waiting.indexOf(job), 1);
    this.#current = job;
    try {
      await this.#prepare(job.system);
      job.signal?.throwIfAborted();
      job.began = true;
      const { answer, error } = JSON.parse(await this.#call({ route: job.route, question: job.question }));
      if (error) throw new Error(error);
      job.resolve(answer);
    } catch (error) {
      job.reject(error);
    }
    this.#current = null;
    this.#next();
  }
}
