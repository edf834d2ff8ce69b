// Small model files, made on the spot.

/** Repeatable values from -1 to 1. */
export const noise = (count, seed = 0) =>
  Float32Array.from({ length: count }, (_, i) => Math.sin((i + 1) * ((i % 97) + seed + 1.7)));

const varint = (value) =>
  value < 128 ? [value] : [128 + (value % 128), ...varint(Math.floor(value / 128))];
const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

/** A Protocol Buffers message, from values or lists of them by field number. */
function message(fields) {
  return Buffer.concat(
    Object.entries(fields).flatMap(([number, values]) =>
      [values ?? []].flat().flatMap((value) => {
        if (typeof value === "number")
          return [Buffer.from([...varint(number * 8), ...varint(value)])];
        const body = Buffer.from(value);
        return [Buffer.from([...varint(number * 8 + 2), ...varint(body.length)]), body];
      }),
    ),
  );
}

const typeCodes = { float32: 1, uint8: 2, int32: 6, int64: 7, bool: 9, float16: 10 };

/**
 * An ONNX file. A port is [type, shape], a node [op, inputs, outputs], and a float32 weight
 * [shape, data], or [shape, name of its side file].
 */
export function onnxModel({ inputs, outputs, nodes, weights = {} }) {
  const dimension = (size) => message({ [typeof size === "number" ? 1 : 2]: size });
  const ports = (all) =>
    Object.entries(all).map(([name, [type, shape]]) =>
      message({
        1: name,
        2: message({ 1: message({ 1: typeCodes[type], 2: message({ 1: shape.map(dimension) }) }) }),
      }),
    );
  const place = (data) =>
    typeof data === "string"
      ? { 13: message({ 1: "location", 2: data }), 14: 1 }
      : { 9: bytesOf(data) };
  const graph = message({
    1: nodes.map(([op, reads, writes]) => message({ 1: reads, 2: writes, 4: op })),
    5: Object.entries(weights).map(([name, [shape, data]]) =>
      message({ 1: shape, 2: 1, 8: name, ...place(data) }),
    ),
    11: ports(inputs),
    12: ports(outputs),
  });
  return message({ 1: 8, 7: graph, 8: message({ 2: 17 }) });
}

/** A Hugging Face folder with random weights. */
export function llamaFiles({
  width = 32,
  vocabulary = 64,
  isTied = true,
  dtype = "F32",
  ...settings
} = {}) {
  const shapes = {
    "model.embed_tokens": [vocabulary, width],
    "model.norm": [width],
    ...(!isTied && { lm_head: [vocabulary, width] }),
  };
  for (const name of ["input", "post_attention"])
    shapes[`model.layers.0.${name}_layernorm`] = [width];
  for (const name of [
    "self_attn.q",
    "self_attn.k",
    "self_attn.v",
    "self_attn.o",
    "mlp.gate",
    "mlp.up",
    "mlp.down",
  ]) {
    shapes[`model.layers.0.${name}_proj`] = [width, width];
  }
  const [header, parts] = [{}, []];
  let end = 0;
  for (const [name, shape] of Object.entries(shapes)) {
    const values = noise(shape[0] * (shape[1] ?? 1), parts.length);
    parts.push(
      bytesOf(dtype === "BF16" ? new Uint16Array(values.buffer).filter((_, i) => i % 2) : values),
    );
    header[`${name}.weight`] = {
      dtype,
      shape,
      data_offsets: [end, (end += parts.at(-1).length)],
    };
  }
  const text = Buffer.from(JSON.stringify(header));
  const config = {
    model_type: "llama",
    num_hidden_layers: 1,
    hidden_size: width,
    intermediate_size: width,
    num_attention_heads: 2,
    vocab_size: vocabulary,
    tie_word_embeddings: isTied,
    ...settings,
  };
  return {
    "config.json": JSON.stringify(config),
    "model.safetensors": Buffer.concat([
      bytesOf(BigUint64Array.of(BigInt(text.length))),
      text,
      ...parts,
    ]),
  };
}
