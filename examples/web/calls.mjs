// The calls that the page makes: export.mjs plans them, and index.html runs them.

/** @type {Record<string, number[] | number[][]>} */
export const inputs = {
  x: [
    [1, 2, 3, 4],
    [0.5, 8, 2, 6],
  ],
  scale: [1, 1, 2, 2],
};
const x = `x=${JSON.stringify(inputs.x)}`;

/** Each operator's words on the command line. */
export const calls = {
  Softmax: [x, "axis=1"],
  LayerNormalization: [x, `scale=${JSON.stringify(inputs.scale)}`],
  ReduceSumSquare: [x, "axes=[1]"],
  ArgMin: [x, "axis=1"],
  TopK: [x, "k=2"],
  Gelu: [x],
};
