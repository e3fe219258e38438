// onnxruntime for `engine/browser.py`. Its JavaScript interface is asynchronous, and Python cannot wait for that.
// So this calls the exports of its WebAssembly, which are synchronous and need no special header from the host.

import createRuntime from "../runtime/onnxruntime.js";

const MOST_PAGES = 16_384; // 1 GB. It would reserve 4 GB, which phones refuse.
const [ALL_OPTIMISATIONS, ONLY_ERRORS, ON_CPU] = [99, 3, 1];
const SIZES = { 1: 4, 10: 2 }; // the bytes of a number, by ONNX's numbers for float32 and float16
let ort;

export async function startNetworks(wasmBinary) {
  const { Memory } = WebAssembly;
  WebAssembly.Memory = class extends Memory {
    constructor(wish) {
      super({ ...wish, maximum: Math.min(wish.maximum, MOST_PAGES) });
    }
  };
  ort = await createRuntime({ wasmBinary, numThreads: 1, locateFile: (name) => name });
  WebAssembly.Memory = Memory;
  ort._OrtInit(1, ONLY_ERRORS);
}

const word = (at) => ort.HEAPU32[at / 4];
const words = (at, count) => [...ort.HEAPU32.subarray(at / 4, at / 4 + count)];

function allocate(size) {
  const at = ort._malloc(Math.max(size, 1));
  if (!at) throw new RangeError("out of memory");
  return at;
}

function copied(bytes) {
  const at = allocate(bytes.length);
  ort.HEAPU8.set(bytes, at);
  return at;
}

/** Runs `work` with a function that puts a list of words on the stack, and returns their address. */
function withStack(work) {
  const stack = ort.stackSave();
  const push = (values) => {
    const at = ort.stackAlloc(4 * values.length);
    ort.HEAPU32.set(values, at / 4);
    return at;
  };
  try {
    return work(push);
  } finally {
    ort.stackRestore(stack);
  }
}

const lastError = () =>
  withStack((push) => {
    const at = push([0, 0]);
    ort._OrtGetLastError(at, at + 4);
    return new Error(`onnxruntime: ${ort.UTF8ToString(word(at + 4))}`);
  });

/** An input or an output. Its metadata lists the type, the number of sides, their names and their lengths. */
const portOf = (session, index) =>
  withStack((push) => {
    const at = push([0, 0]);
    ort._OrtGetInputOutputMetadata(session, index, at, at + 4);
    const [nameAt, metadata] = words(at, 2);
    const [type, sides] = words(metadata, 2);
    const shape = words(metadata + 8 + 4 * sides, sides).map((length) => length | 0);
    ort._OrtFree(metadata);
    return { name: ort.UTF8ToString(nameAt), nameAt, type, shape };
  });

const contentOf = (tensor) =>
  withStack((push) => {
    const at = push([0, 0, 0, 0]);
    ort._OrtGetTensorData(tensor, at, at + 4, at + 8, at + 12);
    const [type, data, shapeAt, sides] = words(at, 4);
    const shape = words(shapeAt, sides);
    const size = shape.reduce((count, length) => count * length, SIZES[type]);
    const bytes = ort.HEAPU8.slice(data, data + size);
    ort._OrtFree(shapeAt);
    ort._OrtReleaseTensor(tensor);
    return { type, shape, bytes };
  });

export class Session {
  #handle;
  #names;
  #fed = [];

  constructor(model) {
    const options = ort._OrtCreateSessionOptions(ALL_OPTIMISATIONS, false, false, 0, false, 0, 0, ONLY_ERRORS, 0, 0);
    const at = copied(model);
    this.#handle = ort._OrtCreateSession(at, model.length, options);
    ort._free(at);
    ort._OrtReleaseSessionOptions(options);
    if (!this.#handle) throw lastError();
    const [inputs, outputs] = withStack((push) => {
      const counts = push([0, 0]);
      ort._OrtGetInputOutputCount(this.#handle, counts, counts + 4);
      return words(counts, 2);
    });
    const ports = Array.from({ length: inputs + outputs }, (_, index) => portOf(this.#handle, index));
    this.#names = new Map(ports.map(({ name, nameAt }) => [name, nameAt]));
    this.inputs = ports.slice(0, inputs);
    this.outputs = ports.slice(inputs).map(({ name }) => name);
  }

  feed(name, type, shape, bytes) {
    const data = copied(bytes);
    const tensor = withStack((push) =>
      ort._OrtCreateTensor(type, data, bytes.length, push(shape), shape.length, ON_CPU),
    );
    this.#fed.push({ name, data, tensor });
  }

  run(outputs) {
    const fed = this.#fed.splice(0);
    try {
      return withStack((push) => {
        const names = (list) => push(list.map((name) => this.#names.get(name)));
        const [inputNames, tensors] = [names(fed.map(({ name }) => name)), push(fed.map(({ tensor }) => tensor))];
        const results = push(outputs.map(() => 0));
        if (ort._OrtRun(this.#handle, inputNames, tensors, fed.length, names(outputs), outputs.length, results, 0)) {
          throw lastError();
        }
        return words(results, outputs.length).map(contentOf);
      });
    } finally {
      for (const { data, tensor } of fed) {
        ort._OrtReleaseTensor(tensor);
        ort._free(data);
      }
    }
  }
}
