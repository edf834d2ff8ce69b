// The calls that the page makes: export.mjs plans them, and index.html runs them.

export const inputs = {
  x: [
    [1, 2, 3, 4],
    [0.5, 8, 2, 6],
  ],
  scale: [1, 1, 2, 2],
};
const parameters = { axis: 1, axes: [1], k: 2 };

/** The NAME=VALUE words for one entry of `wgk list --json`. */
export function wordsFor(operator) {
  const names = [
    ...Object.keys({ ...operator.inputs, ...operator.attributes }),
    ...operator.arguments,
  ];
  return Object.entries({ ...inputs, ...parameters })
    .filter(([name]) => names.includes(name))
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
}
