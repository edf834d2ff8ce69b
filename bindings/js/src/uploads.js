// Large uploads reuse their memory, since touching new pages costs several times a copy.
import { Lent } from "./module.js";

const largeBytes = 1 << 20;
const stagingBytes = 8 << 20;
const stagingBuffers = 4;
const [mapWrite, copySource] = [2, 4];

/** @type {WeakRef<ArrayBuffer> | undefined} */
let spare;

/**
 * A copy to lend to one request.
 * @param {Uint8Array} bytes
 */
export function snapshot(bytes) {
  if (bytes.length < largeBytes) return new Lent(bytes.slice());
  const idle = spare?.deref();
  spare = undefined;
  const buffer = idle && idle.byteLength >= bytes.length ? idle : new ArrayBuffer(bytes.length);
  const copy = new Uint8Array(buffer, 0, bytes.length);
  copy.set(bytes);
  return new Lent(copy, () => (spare = new WeakRef(buffer)));
}

/** @type {WeakMap<GPUQueue, { device: GPUDevice, buffers: GPUBuffer[] }>} */
const staging = new WeakMap();

/** @param {GPUDevice} device */
export function queueOf(device) {
  const { queue } = device;
  if (!staging.has(queue)) staging.set(queue, { device, buffers: [] });
  return queue;
}

/**
 * As `writeBuffer`, which it falls back on while no staging buffer is mapped.
 * @param {GPUQueue} queue
 * @param {GPUBuffer} target
 * @param {number} offset
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
export function write(queue, target, offset, bytes) {
  const pool = bytes.length >= largeBytes && bytes.length <= stagingBytes && staging.get(queue);
  let buffer = pool && pool.buffers.find(({ mapState }) => mapState === "mapped");
  if (pool && buffer) {
    new Uint8Array(buffer.getMappedRange(0, bytes.length)).set(bytes);
    buffer.unmap();
    const encoder = pool.device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, target, offset, bytes.length);
    queue.submit([encoder.finish()]);
  } else {
    queue.writeBuffer(target, offset, bytes.buffer, bytes.byteOffset, bytes.length);
    if (!pool || pool.buffers.length === stagingBuffers) return;
    buffer = pool.device.createBuffer({ size: stagingBytes, usage: mapWrite | copySource });
    pool.buffers.push(buffer);
  }
  // One that cannot be mapped is never chosen again.
  buffer.mapAsync(mapWrite).catch(() => {});
}
