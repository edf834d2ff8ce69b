import assert from "node:assert/strict";
import { test } from "node:test";

import { inspect, LanguageModel, requestDevice } from "../../../bindings/js/src/node.js";
import { llamaFiles } from "../models.mjs";
import { assertClose, collect, runJson, wgk, writeFolder } from "../support.mjs";

const files = llamaFiles({ isTied: false });
const folder = writeFolder(files);
const prompt = [5, 9, 2];
const greedy = { maxTokens: 6, temperature: 0 };
const native = (...words) =>
  runJson(wgk, "generate", folder, "tokens=[5,9,2]", "--max-tokens", "6", ...words).tokens;

test("replies are the native ones, from a path or from files", async () => {
  for (const source of [
    folder,
    files,
    Object.entries(files).map(([name, bytes]) => new File([bytes], name)),
  ]) {
    const model = await LanguageModel.create(source);
    assert.deepEqual(await collect(model.generate(prompt, greedy)), native("--temperature", "0"));
    await model.release();
  }
  const model = await LanguageModel.create(folder, { weights: "int8" });
  const drawn = model.generate(BigInt64Array.from(prompt, BigInt), {
    maxTokens: 6,
    temperature: 9,
    topK: 20,
    seed: 2n ** 63n + 1n,
  });
  assert.deepEqual(
    await collect(drawn),
    native(
      "--weights",
      "int8",
      "--temperature",
      "9",
      "--top-k",
      "20",
      "--seed",
      "9223372036854775809",
    ),
  );
});

test("generations share a model, in turn or as a batch", async () => {
  const model = await LanguageModel.create(folder, { context: 32 });
  const replies = await Promise.all([prompt, [7]].map((it) => collect(model.generate(it, greedy))));
  const pairs = await collect(model.generateBatch([prompt, [7]], greedy));
  assert.deepEqual(
    [0, 1].map((row) => pairs.filter((pair) => pair[0] === row).map((pair) => pair[1])),
    replies,
  );
});

test("an abort, a full context and bad input leave the model usable", async () => {
  const model = await LanguageModel.create(folder, { context: 16 });
  const stop = new AbortController();
  const tokens = model.generate(prompt, { signal: stop.signal });
  await tokens.next();
  stop.abort();
  await assert.rejects(tokens.next(), { name: "AbortError" });
  for (const [given, options, message] of [
    [prompt, { stopTokens: [] }, /context of 16 tokens is full/],
    [[64], {}, /outside the vocabulary/],
    ["Hello", {}, /tokenizer/],
    [[1.5], {}, /whole number/],
    [prompt, { max_tokens: 1 }, /unknown option "max_tokens"/],
    [prompt, { topK: 1.5 }, /topK: expected a whole number/],
    [prompt, { temperature: NaN }, /temperature/],
  ]) {
    await assert.rejects(collect(model.generate(given, options)), message);
  }
  assert.deepEqual(await collect(model.generate(prompt, greedy)), native("--temperature", "0"));
  await assert.rejects(LanguageModel.create(folder, { weights: "q4" }), /"int8" or "int4"/);
  await assert.rejects(LanguageModel.create(llamaFiles({ model_type: "mamba" })), /mamba/);
});

test("weights pass through the module in pieces, and a load can be aborted", async () => {
  const large = llamaFiles({ width: 256, vocabulary: 60_000, isTied: false });
  const before = await inspect();
  const stop = new AbortController();
  await assert.rejects(
    LanguageModel.create(large, { signal: stop.signal, onProgress: () => stop.abort() }),
    { name: "AbortError" },
  );
  const seen = [];
  const model = await LanguageModel.create(large, {
    onProgress: (progress) => seen.push(progress),
  });
  assert(seen.length > 10 && seen.at(-1).loaded === seen.at(-1).total && seen[0].total > 120e6);
  await model.generate([1]).next();
  await model.release();
  await assert.rejects(
    LanguageModel.create(files, { onProgress: () => assert.fail("mine") }),
    /mine/,
  );
  const after = await inspect();
  assert(after.wasmBytes < 40e6, `${after.wasmBytes} bytes`);
  assert(after.liveBytes <= before.liveBytes);
});

test("a prompt on subgroup matrices gives the logits that it does without them", async () => {
  const device = await requestDevice();
  // A software adapter would never choose them.
  const {
    vendor,
    device: name,
    description,
    subgroupMinSize,
    subgroupMaxSize,
  } = device.adapterInfo;
  Object.defineProperty(device, "adapterInfo", {
    value: { vendor, device: name, description, subgroupMinSize, subgroupMaxSize },
  });
  const shaders = [];
  const create = device.createShaderModule.bind(device);
  device.createShaderModule = (descriptor) => (shaders.push(descriptor.code), create(descriptor));
  const wide = llamaFiles({ width: 64, vocabulary: 8192, dtype: "BF16" });
  const tokens = Array.from({ length: 64 }, (_, i) => 61 * i);
  const logitsOn = async (options) =>
    (await (await LanguageModel.create(wide, options)).logits(tokens)).data;
  assertClose(await logitsOn({ device }), await logitsOn({}));
  const isOffered = device.features.has("chromium-experimental-subgroup-matrix");
  assert.equal(
    shaders.some((code) => code.includes("subgroupMatrixMultiply")),
    isOffered,
  );
});
