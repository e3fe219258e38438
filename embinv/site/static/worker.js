// Starts Python and onnxruntime from the parts that the page hands over, and passes questions to `site/worker.py`.

import createPyodideModule from "../runtime/pyodide.asm.js";
import { loadPyodide } from "../runtime/pyodide.js";
import { release } from "./memory.js";
import { Session, startNetworks } from "./networks.js";
import { decode, Refusal, sample } from "./pictures.js";

const TOO_OLD = "This browser is too old to run the networks. Update it, or use a recent Chrome, Firefox or Safari.";
const pictures = new Map(); // those of the question at hand, by their URI
let pyodide;
let python;
let maxPixels;

const unpacked = (blob) => new Response(blob.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();

/** Calls `use` with a view of a Python array's bytes. */
function withBytes(array, use) {
  const buffer = array.getBuffer("u8");
  try {
    return use(buffer.data);
  } finally {
    buffer.release();
  }
}

const host = {
  open(model) {
    const session = withBytes(model, (bytes) => new Session(bytes));
    return {
      inputs: session.inputs,
      outputs: session.outputs,
      feed: (name, type, shape, array) => withBytes(array, (bytes) => session.feed(name, type, shape.toJs(), bytes)),
      run: (outputs) => session.run(outputs.toJs()),
    };
  },
  decoded: (uri) => pictures.get(uri),
  sample: (array, width, height, matrix, side) =>
    withBytes(array, (bytes) => sample(bytes, width, height, matrix.toJs(), side)),
};

async function start(parts) {
  const [wasm, stdlib, networks] = await Promise.all([parts.pyodide, parts.stdlib, parts.onnxruntime].map(unpacked));
  if (!WebAssembly.validate(wasm)) throw new WebAssembly.CompileError();
  // Pyodide fetches these two. With `fetch` replaced, nothing in this worker uses the network at all.
  const files = new Map([
    ["pyodide.asm.wasm", wasm],
    ["python_stdlib.zip", stdlib],
  ]);
  self.fetch = async (url) =>
    new Response(files.get(String(url).split("/").at(-1)), { headers: { "content-type": "application/wasm" } });
  const lockFileContents = { info: { abi_version: "2026_0" }, packages: {} }; // that of the wheels in runtimes.py
  const options = { createPyodideModule, indexURL: new URL("..", import.meta.url).href, lockFileContents };
  [pyodide] = await Promise.all([loadPyodide({ ...options, env: { EMBINV_HOME: "/none" } }), startNetworks(networks)]);
  files.clear();
  for (const buffer of [wasm, stdlib, networks]) release(buffer);
  pyodide.registerJsModule("embinv_host", host);
}

async function install({ pyodide: wasm, stdlib, onnxruntime, ...archives }) {
  if (!pyodide) await start({ pyodide: wasm, stdlib, onnxruntime });
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const archive of Object.values(archives)) {
    const buffer = await unpacked(archive);
    pyodide.unpackArchive(buffer, "tar", { extractDir });
    release(buffer);
  }
  if (python) return;
  python = pyodide.pyimport("embinv.site.worker");
  python.start();
}

const asBlob = (uri) => new Blob([Uint8Array.from(atob(uri.split(",")[1]), (sign) => sign.charCodeAt(0))]);

async function answer(route, question) {
  try {
    if (question instanceof Blob) {
      pictures.set("photo", await decode(question, maxPixels));
      return python.answer(route, "photo");
    }
    if (typeof question === "string") return python.answer(route, question);
    const uris = Object.values(question).filter((value) => value?.startsWith?.("data:image/"));
    for (const uri of uris) pictures.set(uri, await decode(asBlob(uri), maxPixels));
    return python.answer(route, JSON.stringify(question));
  } finally {
    for (const { bytes } of pictures.values()) release(bytes.buffer);
    pictures.clear();
  }
}

/** What to tell the page of an error. After a `fatal` one it ends this worker, and starts another when it needs one. */
function reportOf(error) {
  if (error instanceof Refusal) return { reply: JSON.stringify({ error: error.message }) };
  console.error(error);
  if (error instanceof WebAssembly.CompileError) return { fatal: TOO_OLD };
  if (error instanceof RangeError || /memory|alloc/i.test(error.message)) return { fatal: true };
  return { fatal: `The page could not do that (${error.message.trim().split("\n").at(-1)}).` };
}

// A Pyodide that cannot start also breaks promises of its own. The cause itself reaches `reportOf`.
self.onunhandledrejection = (event) => {
  if (!python) event.preventDefault();
};

self.onmessage = async ({ data }) => {
  maxPixels = data.maxPixels ?? maxPixels;
  try {
    postMessage({ reply: await (data.parts ? install(data.parts) : answer(data.route, data.question)) });
  } catch (error) {
    postMessage(reportOf(error));
  }
};
