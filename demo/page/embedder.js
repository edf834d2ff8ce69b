import { InferenceSession, Tensor } from "wgk";

import { readTokenizer } from "./model-files.js";

const mostTokens = 256;

/**
 * @param {import("./model-files.js").ModelFiles} files
 * @param {import("./model-choice.js").Loading} loading
 */
function openSession({ source, title }, loading) {
  if (typeof source === "string")
    return InferenceSession.create(
      source.includes(":") ? source : `${source}:onnx/model.onnx`,
      loading,
    );
  const model = ["onnx/model.onnx", "model.onnx"].find((name) => name in source);
  if (!model) throw new Error(`There is no onnx/model.onnx or model.onnx in ${title}.`);
  const externalData = Object.entries(source)
    .filter(([name]) => name !== model && name.startsWith(model))
    .map(([, data]) => ({ path: data.name, data }));
  return InferenceSession.create(source[model], { ...loading, externalData });
}

/**
 * The mean of the tokens' states, at length 1.
 * @param {Tensor} states
 */
function pool({ data, dims }) {
  const sum = new Float32Array(dims[dims.length - 1]);
  for (let i = 0; i < data.length; i++) sum[i % sum.length] += Number(data[i]);
  const length = Math.hypot(...sum) || 1;
  return sum.map((value) => value / length);
}

/**
 * @param {import("./model-files.js").ModelFiles} files
 * @param {import("./model-choice.js").Loading} loading
 */
export async function openEmbedder(files, loading) {
  const { tokenizer } = await readTokenizer(files, loading.signal);
  const session = await openSession(files, loading);
  /** @type {Map<string, Float32Array>} So that a second query costs one run. */
  const known = new Map();

  /** @param {string} text */
  async function compute(text) {
    const { ids } = tokenizer.encode(text);
    // The last token closes the text.
    if (ids.length > mostTokens) ids.splice(mostTokens - 1, ids.length - mostTokens);
    /** @type {Record<string, number[]>} */
    const rows = {
      input_ids: ids,
      attention_mask: ids.map(() => 1),
      token_type_ids: ids.map(() => 0),
    };
    const feeds = session.inputNames
      .filter((name) => name in rows)
      .map((name) => [name, new Tensor("int64", rows[name], [1, ids.length])]);
    const outputs = await session.run(Object.fromEntries(feeds));
    return pool(outputs.sentence_embedding ?? outputs[session.outputNames[0]]);
  }

  return {
    /** @param {string} text */
    async embed(text) {
      const embedding = known.get(text) ?? (await compute(text));
      known.set(text, embedding);
      return embedding;
    },
    release: () => session.release(),
  };
}
