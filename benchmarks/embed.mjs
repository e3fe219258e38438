// A stand-in for a user's own pipeline: node embed.mjs face-api|human PICTURES OUT.json
// It runs in a folder where npm has installed the packages that `benchmarks.own_model` names.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

const [model, folder, out] = process.argv.slice(2);
const require = createRequire(resolve("package.json"));
const inPackage = (path) => resolve("node_modules", path);

function pixels(tf, file) {
  const decode = file.endsWith(".png") ? require("pngjs").PNG.sync.read : require("jpeg-js").decode;
  const { data, width, height } = decode(readFileSync(file));
  return tf.tidy(() => tf.slice(tf.tensor3d(data, [height, width, 4], "int32"), [0, 0, 0], [-1, -1, 3]));
}

async function faceApi() {
  const api = require(inPackage("@vladmandic/face-api/dist/face-api.node-wasm.js"));
  await api.tf.setBackend("wasm");
  for (const network of ["tinyFaceDetector", "faceLandmark68Net", "faceRecognitionNet"]) {
    await api.nets[network].loadFromDisk(inPackage("@vladmandic/face-api/model"));
  }
  const options = new api.TinyFaceDetectorOptions({ inputSize: 224 });
  const embed = async (image) => {
    const faces = await api.detectAllFaces(image, options).withFaceLandmarks().withFaceDescriptors();
    return faces.map(({ detection: { box }, descriptor }) => ({ width: box.width, vector: [...descriptor] }));
  };
  return { tf: api.tf, embed };
}

async function human() {
  globalThis.fetch = async (path) => new Response(readFileSync(new URL(path))); // Human fetches even its own files.
  const { Human } = require(inPackage("@vladmandic/human/dist/human.node-wasm.js"));
  const off = { enabled: false };
  const instance = new Human({
    backend: "wasm",
    wasmPath: `${inPackage("@tensorflow/tfjs-backend-wasm/dist")}/`,
    modelBasePath: `file://${inPackage("@vladmandic/human/models")}/`,
    cacheSensitivity: 0,
    face: { detector: { rotation: true, maxDetected: 1 }, iris: off, emotion: off },
    ...{ body: off, hand: off, gesture: off, filter: off },
  });
  await instance.load();
  const embed = async (image) => {
    const { face } = await instance.detect(image);
    return face.filter((one) => one.embedding?.length).map((one) => ({ width: one.box[2], vector: one.embedding }));
  };
  return { tf: instance.tf, embed };
}

const { tf, embed } = await { "face-api": faceApi, human }[model]();
const rows = [];
for (const image of readdirSync(folder, { recursive: true }).filter((name) => /\.(png|jpg)$/.test(name))) {
  const tensor = pixels(tf, join(folder, image));
  const [largest] = (await embed(tensor)).sort((a, b) => b.width - a.width);
  tensor.dispose();
  if (largest) rows.push({ image, embedding: largest.vector });
}
writeFileSync(out, JSON.stringify(rows));
