import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import {
  env,
  InferenceSession,
  inspect,
  requestDevice,
  Tensor,
} from "../../../bindings/js/src/node.js";
import { noise, onnxModel } from "../models.mjs";
import { assertClose, writeFolder } from "../support.mjs";

const width = 200;
const weight = noise(width * width);
const product = (data) =>
  onnxModel({
    inputs: { x: ["float32", ["rows", width]] },
    outputs: { y: ["float32", ["rows", width]], positive: ["bool", ["rows", width]] },
    nodes: [
      ["MatMul", ["x", "w"], ["y"]],
      ["Greater", ["y", "zero"], ["positive"]],
    ],
    weights: { w: [[width, width], data], zero: [[], Float32Array.of(0)] },
  });
const model = product(weight);
const x = new Tensor(noise(width, 1), [1, width]);
const times = (row) =>
  Array.from(row, (_, column) =>
    row.reduce((sum, value, k) => sum + value * weight[k * width + column], 0),
  );
const y = times(x.data);

async function check(...given) {
  const session = await InferenceSession.create(...given);
  assertClose((await session.run({ x })).y.data, y);
  await session.release();
}

test("a model comes as bytes, a Blob, a path or a URL", async () => {
  const path = join(writeFolder({ "a #1 é.onnx": model }), "a #1 é.onnx");
  const padded = Uint8Array.from([9, ...model, 9]);
  for (const source of [
    model,
    padded.slice(1, -1).buffer,
    new Blob([model]),
    path,
    pathToFileURL(path),
  ])
    await check(source);
  await check(padded.buffer, 1, model.length, {
    executionProviders: ["webgpu"],
    graphOptimizationLevel: "all",
  });
});

test("the caller may reuse a model's bytes", async () => {
  const bytes = Uint8Array.from(model);
  const session = await InferenceSession.create(bytes);
  bytes.fill(0);
  assertClose((await session.run({ x })).y.data, y);
});

test("external data is given, or lies beside the model and nowhere else", async () => {
  const folder = writeFolder({
    "in/model.onnx": product("w.bin"),
    "w.bin": weight,
    "model.onnx": product("w.bin"),
    "in/up.onnx": product("../w.bin"),
  });
  await check(join(folder, "model.onnx"));
  await check(product("w.bin"), { externalData: [{ path: "./w.bin", data: weight }] });
  await check(product("w.bin"), { externalData: [{ path: "w.bin", data: join(folder, "w.bin") }] });
  await assert.rejects(check(product("w.bin")), /no file w.bin.*externalData/);
  await assert.rejects(check(join(folder, "in/up.onnx")), /outside the model's folder/);
  symlinkSync("../w.bin", join(folder, "in/w.bin"));
  await assert.rejects(check(join(folder, "in/model.onnx")), /a link that leaves/);
});

test("a session has onnxruntime-web's names, metadata and fetches", async () => {
  const session = await InferenceSession.create(model);
  assert.deepEqual(session.outputNames, ["y", "positive"]);
  assert.deepEqual(session.inputMetadata, [
    { name: "x", isTensor: true, type: "float32", shape: ["rows", width] },
  ]);
  const { positive, ...others } = await session.run({ x }, ["positive"]);
  assert.deepEqual(
    [others, positive.type, positive.dims, [...positive.data]],
    [{}, "bool", [1, width], y.map((it) => Number(it > 0))],
  );
  const target = new Tensor(new Float32Array(width + 1).subarray(1), [1, width]);
  assert.equal((await session.run({ x }, { y: target })).y, target);
  assertClose(target.data, y);
  assert.deepEqual(Object.keys(await session.run({ x }, { logSeverityLevel: 3 })).sort(), [
    "positive",
    "y",
  ]);
  assert.equal((await session.run({ x: new Tensor("float32", [], [0, width]) })).y.size, 0);
});

test("tensors stay in GPU buffers, wgk's or the caller's", async () => {
  const session = await InferenceSession.create(model, {
    preferredOutputLocation: { y: "gpu-buffer" },
  });
  const first = await session.run({ x });
  assert.deepEqual([first.y.location, first.positive.location], ["gpu-buffer", "cpu"]);
  assert.throws(() => first.y.data, /getData/);
  const dims = [1, width];
  const own = Tensor.fromGpuBuffer(
    (await env.webgpu.device).createBuffer({ size: 4 * width, usage: 0x8c }),
    { dims },
  );
  await session.run({ x: Tensor.fromGpuBuffer(first.y.gpuBuffer, { dims }) }, { y: own });
  const third = await session.run({ x: own });
  const { y: edited } = await session.run({ x });
  (await edited.getData()).set(x.data);
  assertClose(await (await session.run({ x: edited })).y.getData(), y);
  await session.release();
  assertClose(await third.y.getData(true), times(times(y)));
  assert.equal(third.y.location, "cpu");
  assertClose(await first.y.getData(), y);
  first.y.dispose();
  assert.throws(() => first.y.gpuBuffer, /disposed/);
  await assert.rejects(session.run({ x }), /after its release/);
});

test("bad input is refused by name, and the session goes on", async () => {
  const session = await InferenceSession.create(model);
  const resized = Object.assign(x.reshape([1, width]), { dims: [2, width] });
  for (const [feeds, message] of [
    [{}, /missing input "x"/],
    [{ x, z: x }, /unknown input "z"/],
    [{ x: x.reshape([width]) }, /has shape \[200\]/],
    [{ x: new Tensor("int32", [1], [1, 1]) }, /is int32/],
    [{ x: null }, /"x".*not a tensor/],
    [{ x: resized }, /400 elements/],
    [[x], /by name/],
  ]) {
    await assert.rejects(session.run(feeds), { code: "invalid_argument", message });
  }
  await assert.rejects(session.run({ x }, ["z"]), /unknown output "z"/);
  assertClose((await session.run({ x })).y.data, y);
  assert.throws(() => new Tensor("float32", new Int32Array(1)), /needs a Float32Array/);
  assert.throws(() => new Tensor(new Float64Array(1)), /Float64Array/);
  for (const [bytes, message] of [
    [model.subarray(0, 9000), /cut short/],
    [Buffer.from("<!doctype html>"), /no ONNX file/],
    [Buffer.from("version https://git-lfs"), /Git LFS/],
    [
      onnxModel({
        inputs: { a: ["float32", []] },
        outputs: { b: ["float32", []] },
        nodes: [["Frobnicate", ["a"], ["b"]]],
      }),
      /Frobnicate/,
    ],
    ["nowhere.onnx", /no file .*nowhere.onnx/],
    [null, /expected a URL/],
  ]) {
    await assert.rejects(InferenceSession.create(bytes), { name: "WgkError", message });
  }
});

test("runs that overlap each get their own result", async () => {
  const session = await InferenceSession.create(model);
  const rows = [1, 2, 3, 4].map((seed) => noise(width, seed));
  const reused = new Tensor(new Float32Array(width), [1, width]);
  const runs = rows.map((row) => (reused.data.set(row), session.run({ x: reused })));
  assert.deepEqual(structuredClone(reused, { transfer: [reused.data.buffer] }).cpuData, rows[3]);
  const results = await Promise.all(runs);
  rows.forEach((row, i) => assertClose(results[i].y.data, times(row)));
});

test("large inputs that overlap, and share their staging, each get their own result", async () => {
  const ports = ["float32", ["length"]];
  const session = await InferenceSession.create(
    onnxModel({ inputs: { x: ports }, outputs: { y: ports }, nodes: [["Neg", ["x"], ["y"]]] }),
  );
  for (const length of [2_500_001, 300_000, 2_500_001]) {
    const reused = new Tensor(new Float32Array(length), [length]);
    const runs = [1, 2, 3].map((value) => (reused.data.fill(value), session.run({ x: reused })));
    for (const [index, { y }] of (await Promise.all(runs)).entries())
      assert(y.data.length === length && y.data.every((value) => value === -1 - index));
  }
  await session.release();
});

test("a lost device rejects, and the next session has a new one", async () => {
  const session = await InferenceSession.create(model);
  await session.run({ x });
  const running = session.run({ x });
  (await env.webgpu.device).destroy();
  for (const run of [running, session.run({ x })])
    await assert.rejects(run, {
      code: "device_lost",
      message: /create the session or model again/,
    });
  await session.release();
  await check(model);
});

test("memory is flat over 1,000 runs, and over 50 loads and releases", async () => {
  const device = await requestDevice();
  const session = await InferenceSession.create(model, {
    device,
    preferredOutputLocation: { y: "gpu-buffer" },
  });
  const run = async () => (await session.run({ x })).y.dispose();
  for (const [count, action] of [
    [1000, run],
    [50, () => check(model, { device })],
  ]) {
    for (let i = 0; i < 5; ++i) await action();
    const held = async () => ({ ...(await inspect(device)), dispatches: 0 });
    const before = await held();
    for (let i = 0; i < count; ++i) await action();
    assert.deepEqual(await held(), before);
  }
  device.destroy();
});
