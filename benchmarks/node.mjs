// One runtime's side of node.py: prints its figures and outputs as JSON.
// Usage: node node.mjs wgk|onnxruntime-node JOB.json
import { readFileSync } from "node:fs";

import { median } from "./median.mjs";

const [peer, file] = process.argv.slice(2);
const job = JSON.parse(readFileSync(file, "utf8"));
/** @type {typeof import("../bindings/js/src/index.js")} */
const { InferenceSession, LanguageModel, Tensor } = await import(
  peer === "wgk" ? "../bindings/js/src/node.js" : peer
);

/** @type {Record<string, number>} */
const figures = {};
/** @type {Record<string, number[]>} */
const outputs = {};

/**
 * Milliseconds from host input to host output.
 * @param {string} name
 * @param {string} path
 * @param {Record<string, InstanceType<typeof Tensor>>} feeds
 */
async function timeModel(name, path, feeds) {
  const session = await InferenceSession.create(path, { executionProviders: ["webgpu"] });
  const time = await median(job.seconds, async () => {
    const start = performance.now();
    const { data } = (await session.run(feeds))[session.outputNames[0]];
    const elapsed = performance.now() - start;
    outputs[name] = Array.from(/** @type {Float32Array} */ (data).subarray(0, 4096));
    return elapsed;
  });
  await session.release();
  return time;
}

for (const [shape, inputs] of Object.entries(job.inputs)) {
  const dims = shape.split("x").map(Number);
  const feeds = Object.entries(inputs).map(([name, rows]) => [
    name,
    new Tensor("int64", rows.flat(), dims),
  ]);
  figures[`MiniLM ${shape}, ms`] = await timeModel(shape, job.encoder, Object.fromEntries(feeds));
}

const x = new Tensor(
  "float32",
  Float32Array.from({ length: job.size }, (_, i) => Math.cos(i)),
  [job.size, 1],
);
const [few, many] = Object.keys(job.chains);
const times = [
  await timeModel("few", job.chains[few], { x }),
  await timeModel("many", job.chains[many], { x }),
];
figures["float16 MatMul, TFLOP/s"] =
  (2e-9 * job.size ** 3 * (Number(many) - Number(few))) / (times[1] - times[0]);

for (const weights of peer === "wgk" ? /** @type {const} */ (["int4", undefined]) : []) {
  const model = await LanguageModel.create(job.decoder, { weights });
  let first = 0;
  /** @type {(length: number, maxTokens: number) => Promise<number[]>} Each prompt is new, so that no cache holds its start. */
  const moments = async (length, maxTokens) => {
    const prompt = Array.from({ length }, (_, i) => (first + 7 * i) % model.vocabulary);
    const all = [performance.now()];
    const tokens = model.generate(prompt, { maxTokens, temperature: 0, stopTokens: [] });
    while (!(await tokens.next()).done) all.push(performance.now());
    ++first;
    return all;
  };
  const name = weights ?? "16-bit";
  figures[`Prompt of 512, ${name}, tokens/s`] = await median(job.seconds, () =>
    moments(512, 1).then((at) => 512e3 / (at[1] - at[0])),
  );
  figures[`Generated, ${name}, tokens/s`] = await median(job.seconds, () =>
    moments(1, 129).then((at) => 128e3 / (at[129] - at[1])),
  );
  await model.release();
}

console.log(JSON.stringify({ figures, outputs }));
