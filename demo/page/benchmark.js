import { env, getKernel, Tensor } from "wgk";

import { drawBars } from "./dom.js";

const columns = 1024;
const leastMilliseconds = 200;

/**
 * @param {GPUDevice} device
 * @param {number[]} dims
 */
function randomOnGpu(device, dims) {
  const values = new Float32Array(dims.reduce((a, b) => a * b));
  for (let i = 0; i < values.length; i++) values[i] = Math.random() - 0.5;
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size: values.byteLength, usage });
  device.queue.writeBuffer(buffer, 0, values);
  return Tensor.fromGpuBuffer(buffer, { dims, dispose: () => buffer.destroy() });
}

/**
 * @param {GPUDevice} device
 * @param {() => Promise<Record<string, Tensor>>} call
 * @param {AbortSignal} signal
 */
async function millisecondsPerCall(device, call, signal) {
  /** @param {number} count */
  async function time(count) {
    const start = performance.now();
    for (let i = 0; i < count; i++) {
      signal.throwIfAborted();
      for (const output of Object.values(await call())) output.dispose();
    }
    await device.queue.onSubmittedWorkDone();
    return performance.now() - start;
  }
  // The first call compiles the shaders.
  await time(1);
  for (let count = 1; ; count *= 2) {
    const elapsed = await time(count);
    if (elapsed >= leastMilliseconds) return elapsed / count;
  }
}

/** @param {number} value */
const rounded = (value) => Number(value.toPrecision(3));

/** @param {import("./panel.js").Panel} panel */
export function setUpBenchmark(panel) {
  panel.onSubmit(async (signal) => {
    const device = await env.webgpu.device;
    const x = randomOnGpu(device, [Number(panel.find("select").value), columns]);
    const scale = randomOnGpu(device, [columns]);
    const calls = [
      { name: "Softmax", inputs: { x }, attrs: { axis: 1 } },
      { name: "LayerNormalization", inputs: { x, scale } },
      { name: "ReduceSumSquare", inputs: { x }, attrs: { axes: [1] } },
      { name: "ArgMin", inputs: { x }, attrs: { axis: 1 } },
      { name: "TopK", inputs: { x, k: 8 }, label: "TopK, k = 8" },
    ];
    const results = [];
    try {
      for (const { name, inputs, attrs, label = name } of calls) {
        panel.say(`Timing ${name}…`);
        const kernel = await getKernel(name);
        const call = () => kernel(/** @type {any} */ (inputs), { attrs, output: "gpu" });
        const time = await millisecondsPerCall(device, call, signal);
        const figure = `${rounded(time)} ms · ${rounded((4 * x.size) / time / 1e6)} GB/s`;
        results.push({ label, figure, time });
        const least = Math.min(...results.map((it) => it.time));
        drawBars(
          panel.find(".bars"),
          results.map((it) => ({ ...it, share: least / it.time })),
        );
      }
      panel.say(`Timed on float32 [${x.dims.join(", ")}].`);
    } finally {
      x.dispose();
      scale.dispose();
    }
  });
}
