// What core/webgpu.cpp imports.
import { WgkError } from "./error.js";
import { bytesAt, completeAfter, imports, memory, textAt } from "./module.js";
import { add, get, release, retain } from "./objects.js";
import { queueOf, write } from "./uploads.js";

/** @type {WeakMap<GPUDevice, { description: string, lost: AbortSignal }>} */
export const devices = new WeakMap();

/** @type {WeakMap<GPUDevice, Promise<void>[]>} The answers since the last submit. A refusal among them is why the next fails. */
const unsubmitted = new WeakMap();

const bindingTypes = ["uniform", "storage", "read-only-storage"];
const computeStage = 4;
const mapRead = 1;

/** @param {GPUDevice} device */
function openScopes(device) {
  device.pushErrorScope("validation");
  device.pushErrorScope("out-of-memory");
}

/** @param {GPUDevice} device */
async function closeScopes(device) {
  const [full, refused] = await Promise.all([device.popErrorScope(), device.popErrorScope()]);
  if (full)
    throw new WgkError(
      "out_of_memory",
      `${full.message.trim()}. Release other models, or choose a smaller one`,
    );
  if (refused) throw new WgkError("validation", refused.message.trim());
}

imports.gpu = {
  open_scopes: (device) => openScopes(get(device)),
  close_scopes(number, signal) {
    const device = get(number);
    const answer = closeScopes(device);
    if (!unsubmitted.get(device)?.push(answer)) unsubmitted.set(device, [answer]);
    completeAfter(signal, answer, "device_lost");
  },
  is_lost: (device) => devices.get(get(device))?.lost.aborted,
  describe(device, at, size) {
    const json = new TextEncoder().encode(devices.get(get(device))?.description);
    bytesAt(at, size).set(json.subarray(0, size));
    return json.length;
  },
  get_queue: (device) => add(queueOf(get(device))),

  // The collector would not hurry to free memory that it cannot see.
  create_buffer(device, size, usage) {
    const buffer = get(device).createBuffer({ size, usage });
    return add(buffer, () => buffer.destroy());
  },
  buffer_size: (buffer) => get(buffer).size,
  buffer_usage: (buffer) => get(buffer).usage,
  is_mapped: (buffer) => get(buffer).mapState !== "unmapped",
  map: (buffer, size, signal) =>
    completeAfter(signal, get(buffer).mapAsync(mapRead, 0, size), "device_lost"),
  read_mapped(buffer, at, size) {
    if (get(buffer).mapState !== "mapped") return false;
    bytesAt(at, size).set(new Uint8Array(get(buffer).getMappedRange(0, size)));
    return true;
  },
  unmap: (buffer) => get(buffer).unmap(),

  create_layout(device, at, count) {
    const entries = Array.from(bytesAt(at, count), (type, binding) => ({
      binding,
      visibility: computeStage,
      buffer: { type: bindingTypes[type] },
    }));
    return add(get(device).createBindGroupLayout({ entries }));
  },
  create_pipeline(number, groupLayout, name, nameSize, wgsl, wgslSize, signal) {
    /** @type {GPUDevice} */
    const device = get(number);
    const label = textAt(name, nameSize);
    openScopes(device);
    const module = device.createShaderModule({ label, code: textAt(wgsl, wgslSize) });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [get(groupLayout)] });
    /** @type {{ pipeline?: GPUComputePipeline }} */
    const slot = {};
    const compile = async () => {
      const compiled = device.createComputePipelineAsync({
        label,
        layout,
        compute: { module, entryPoint: "main" },
      });
      // The module's own error says more than the pipeline's.
      const results = await Promise.allSettled([closeScopes(device), compiled]);
      const failure = results.find((result) => result.status === "rejected");
      if (failure) throw new WgkError("shader", `${label}: ${failure.reason.message}`);
      slot.pipeline = await compiled;
    };
    completeAfter(signal, compile(), "shader");
    return add(slot);
  },
  // As natively, a bind group keeps its buffers.
  create_bind_group(device, layout, at, count) {
    const numbers = new Float64Array(memory(), at, 3 * count);
    const buffers = Array.from({ length: count }, (_, binding) => numbers[3 * binding]);
    const entries = buffers.map((buffer, binding) => ({
      binding,
      resource: {
        buffer: get(buffer),
        offset: numbers[3 * binding + 1],
        size: numbers[3 * binding + 2],
      },
    }));
    buffers.forEach(retain);
    return add(get(device).createBindGroup({ layout: get(layout), entries }), () =>
      buffers.forEach(release),
    );
  },

  create_encoder: (device) => add(get(device).createCommandEncoder()),
  copy: (encoder, from, fromOffset, to, toOffset, size) =>
    get(encoder).copyBufferToBuffer(get(from), fromOffset, get(to), toOffset, size),
  clear: (encoder, buffer, offset, size) => get(encoder).clearBuffer(get(buffer), offset, size),
  begin_pass: (encoder) => add(get(encoder).beginComputePass()),
  set_pipeline: (pass, slot) => get(pass).setPipeline(get(slot).pipeline),
  set_bind_group: (pass, index, group) => get(pass).setBindGroup(index, get(group)),
  dispatch: (pass, x, y, z) => get(pass).dispatchWorkgroups(x, y, z),
  end_pass: (pass) => get(pass).end(),
  finish: (encoder) => add(get(encoder).finish()),

  submit(number, at, count, signal) {
    const device = get(number);
    const earlier = unsubmitted.get(device) ?? [];
    unsubmitted.delete(device);
    openScopes(device);
    device.queue.submit(Array.from(new Uint32Array(memory(), at, count), get));
    const answer = closeScopes(device).catch(async (error) => {
      for (const cause of earlier) await cause;
      throw error;
    });
    completeAfter(signal, answer, "device_lost");
  },
  write: (queue, buffer, offset, at, size) =>
    write(get(queue), get(buffer), offset, bytesAt(at, size)),
  when_done: (queue, signal) =>
    completeAfter(signal, get(queue).onSubmittedWorkDone(), "device_lost"),
};
