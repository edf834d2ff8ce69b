// Exported architectures from beside the checkout, against PyTorch's outputs.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";

import {
  InferenceSession,
  LanguageModel,
  requestDevice,
  Tensor,
} from "../../../bindings/js/src/node.js";
import { assertClose, run } from "../support.mjs";

const models = new URL("../../../../shared/models/", import.meta.url).pathname;
const skip = !existsSync(models) && "the checkout has no ../shared";

function arrayIn(file, name) {
  const script = "import sys, zipfile; print(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2]).hex())";
  const bytes = Buffer.from(run("python3", "-c", script, file, `${name}.npy`).trim(), "hex");
  const start = 10 + bytes.readUInt16LE(8);
  const [, type, shape] = /'<(..)'.*False.*\((.*)\)/.exec(bytes.toString("latin1", 10, start));
  const data = new { f4: Float32Array, i4: Int32Array, i8: BigInt64Array }[type](
    Uint8Array.from(bytes.subarray(start)).buffer,
  );
  return new Tensor(data, shape.match(/\d+/g).map(Number));
}

const weakest = {
  defaultLimits: true,
  without: ["subgroups", "shader-f16", "chromium-experimental-subgroup-matrix"],
};
const devices = { dynamo: await requestDevice(), traced: await requestDevice(weakest) };

for (const name of ["bert", "distilbert", "gpt2", "llama", "roberta", "t5"]) {
  for (const [exporter, device] of Object.entries(devices)) {
    test(`${name}-${exporter} agrees with PyTorch`, { skip }, async () => {
      const base = `${models}${name}-${exporter}`;
      const session = await InferenceSession.create(`${base}.onnx`, { device });
      const feeds = Object.fromEntries(
        session.inputNames.map((port) => [port, arrayIn(`${base}.npz`, `1/${port}`)]),
      );
      const [got, wanted] = [
        (await session.run(feeds))[session.outputNames[0]],
        arrayIn(`${base}.npz`, "1/=0"),
      ];
      assert.deepEqual(got.dims, wanted.dims);
      assertClose(got.data, wanted.data);
      await session.release();
    });
  }
}

for (const name of ["llama", "qwen3", "gemma3", "llama-genai-fp32", "llama-genai-int4"]) {
  test(`the decoder ${name} agrees with its reference`, { skip }, async () => {
    const folder = `${models}decoders/${name}`;
    const model = await LanguageModel.create(folder, { device: devices.dynamo });
    const [tokens, logits] = ["tokens", "logits"].map(
      (array) => arrayIn(`${folder}/expected.npz`, array).data,
    );
    assertClose((await model.logits(tokens)).data, logits, 1e-3);
    await model.release();
  });
}
