// The Node side of models.py: writes the first output to a file, and prints the milliseconds.
import { readFileSync, writeFileSync } from "node:fs";

import { InferenceSession, Tensor } from "../bindings/js/src/node.js";
import { median } from "./median.mjs";

const ARRAYS = { float32: Float32Array, float16: Uint16Array, int64: BigInt64Array };
/** @type {{model: string, seconds: number, output: string, feeds: Record<string, [keyof typeof ARRAYS, number[], string]>}} */
const job = JSON.parse(process.argv[2]);
const feeds = Object.fromEntries(
  Object.entries(job.feeds).map(([name, [type, dims, file]]) => [
    name,
    new Tensor(type, new ARRAYS[type](new Uint8Array(readFileSync(file)).buffer), dims),
  ]),
);

const session = await InferenceSession.create(job.model, { executionProviders: ["webgpu"] });
const run = async () => (await session.run(feeds))[session.outputNames[0]].data;
const milliseconds = await median(job.seconds, async () => {
  const start = performance.now();
  await run();
  return performance.now() - start;
});
writeFileSync(job.output, /** @type {Float32Array} */ (await run()));
await session.release();
console.log(milliseconds);
