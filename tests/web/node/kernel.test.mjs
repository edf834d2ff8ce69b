import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { getKernel, listOperators, requestDevice } from "../../../bindings/js/src/node.js";
import { assertClose, run, runJson, temporaryFolder, wgk } from "../support.mjs";

const floats = (...values) => ({ data: Float32Array.from(values), shape: [values.length] });

test("every built-in operator loads", async () => {
  const names = await listOperators();
  assert.equal(names.length, runJson(wgk, "list").length);
  for (const name of names) assert((await getKernel(name)).opId.endsWith(name));
  await assert.rejects(getKernel("Softmx"), /did you mean "Softmax"/);
});

test("scalars stand among the inputs, and results feed the next call", async () => {
  const [topK, cast] = await Promise.all([getKernel("TopK"), getKernel("Cast")]);
  const { values, indices } = await topK({ x: floats(3, 9, 5), k: 2n }, { output: "gpu" });
  assert.deepEqual([indices.dtype, indices.storageDtype, indices.shape], ["int64", "uint32", [2]]);
  assert.deepEqual(await indices.getData(), BigInt64Array.of(1n, 2n));
  const [halves] = Object.values(await cast({ x: values }, { attrs: { to: 10 } }));
  assert.deepEqual([...new Uint16Array(halves.data.buffer)], [0x4880, 0x4500]);
  values.destroy();
  await assert.rejects(cast({ x: values }, { attrs: { to: 10 } }), /disposed/);
});

test("an optional output is asked for by name", async () => {
  const norm = await getKernel("LayerNormalization");
  const { mean } = await norm(
    { x: floats(1, 2, 6), scale: floats(1, 1, 1) },
    { outputs: { mean: {} } },
  );
  assertClose(mean.data, [3]);
});

test("a call works on the caller's device and buffers", async () => {
  const device = await requestDevice({ defaultLimits: true, without: ["subgroups", "shader-f16"] });
  const softmax = await getKernel("Softmax", { device });
  const [input, output, staging] = [0x88, 0x84, 0x9].map((usage) =>
    device.createBuffer({ size: 512, usage }),
  );
  device.queue.writeBuffer(input, 256, Float32Array.of(1, 2, 3));
  const [x, y] = [
    { buffer: input, byteOffset: 256, shape: [3] },
    { buffer: output, shape: [3] },
  ];
  assert.equal((await softmax({ x }, { outputs: { y } })).y, y);
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(output, 0, staging, 0, 12);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(1);
  assertClose(new Float32Array(staging.getMappedRange(0, 12)), [0.09003, 0.24473, 0.66524]);

  await assert.rejects(softmax({ x: { ...x, shape: [65] } }), /the buffer has only 512/);
  await assert.rejects(softmax({ x: { ...x, buffer: staging } }), /lacks the usage STORAGE/);
  const elsewhere = await (await getKernel("Softmax"))({ x: floats(1) }, { output: "gpu" });
  await assert.rejects(softmax({ x: elsewhere.y }), /another device/);
  await assert.rejects(softmax({ x: { buffer: elsewhere.y.buffer, shape: [1] } }), {
    code: "validation",
  });
  input.destroy();
  await assert.rejects(softmax({ x }, { outputs: { y } }), /destroyed/);
  assertClose((await softmax({ x: floats(0, 0) })).y.data, [0.5, 0.5]);
  device.destroy();
});

test("bad calls are refused, also when the result stays on the GPU", async () => {
  const gather = await getKernel("Gather");
  const inputs = { data: floats(4, 5), indices: { data: Int32Array.of(2), shape: [1] } };
  for (const output of ["cpu", "gpu"])
    await assert.rejects(gather(inputs, { output }), /out of range/);
  await assert.rejects(gather(inputs, { attr: {} }), /unknown option "attr"/);
  await assert.rejects(gather(inputs, { attrs: { axis: Infinity } }), /axis/);
  await assert.rejects(gather({ ...inputs, data: { data: [4, 5], shape: [2] } }), /typed array/);
});

test("a package comes from a folder or as texts, and is checked", async () => {
  const source = new URL("../../../examples/leaky_relu/", import.meta.url).pathname;
  const texts = Object.fromEntries(
    readdirSync(source).map((name) => [name, readFileSync(join(source, name), "utf8")]),
  );
  const folder = temporaryFolder();
  run(wgk, "pack", folder, source);
  const packed = join(folder, readdirSync(folder)[0]);
  for (const name of [texts, packed, join(packed, "build/webgpu")]) {
    assertClose(
      (await (await getKernel(name))({ x: floats(-2, 3) }, { attrs: { alpha: 0.5 } })).y.data,
      [-1, 3],
    );
  }
  await assert.rejects(getKernel(packed, { expectedOpId: "other" }), /not other/);
  appendFileSync(join(packed, "build/webgpu/leaky-relu.wgsl.jinja"), "// changed");
  await assert.rejects(getKernel(packed), { code: "invalid_package" });
  await assert.rejects(
    getKernel({ ...texts, "leaky-relu.wgsl.jinja": "fn main( {" }).then((kernel) =>
      kernel({ x: floats(1) }),
    ),
    { code: "shader" },
  );
  await assert.rejects(getKernel("someone/op", { version: 1 }), /trustRemoteCode/);
  await assert.rejects(getKernel("webgpu-kernels/op"), /needs a version/);
});
