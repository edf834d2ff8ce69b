/**
 * After a run to warm up.
 * @param {number} seconds
 * @param {() => Promise<number>} measure
 */
export async function median(seconds, measure) {
  await measure();
  const values = [];
  for (
    const end = performance.now() + 1000 * seconds;
    values.length < 5 || performance.now() < end;
  )
    values.push(await measure());
  return values.sort((a, b) => a - b)[values.length >> 1];
}
