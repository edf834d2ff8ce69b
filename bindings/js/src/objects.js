// The objects that the module refers to by number, with their counts of references.

/** @typedef {{ object: any, references: number, dispose?: () => void }} Slot */

/** @type {(Slot | undefined)[]} 0 is null. */
const slots = [undefined];
/** @type {number[]} */
const vacant = [];
/** @type {Map<unknown, number>} The module tells buffers apart by their numbers. */
const numbers = new Map();

/**
 * Gives the caller a reference.
 * @param {unknown} object
 * @param {() => void} [dispose] Runs when the last one goes.
 */
export function add(object, dispose) {
  let number = numbers.get(object);
  if (number === undefined) {
    number = vacant.pop() ?? slots.length;
    slots[number] = { object, references: 0, dispose };
    numbers.set(object, number);
  }
  retain(number);
  return number;
}

/** @param {number} number */
const slot = (number) => /** @type {Slot} */ (slots[number]);

/** @param {number} number */
export const get = (number) => slot(number).object;

/** @param {number} number */
export function retain(number) {
  ++slot(number).references;
}

/** @param {number} number */
export function release(number) {
  const { object, dispose } = slot(number);
  if (--slot(number).references > 0) return;
  numbers.delete(object);
  slots[number] = undefined;
  vacant.push(number);
  dispose?.();
}

export const objectCount = () => numbers.size;
