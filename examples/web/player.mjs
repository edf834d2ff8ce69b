// Replays a call written by `wgk export` on any WebGPU implementation, in a browser or in Node.
// docs/export.md describes the files.

/**
 * @typedef {object} PlanBuffer
 * @property {string} name
 * @property {"input" | "output" | "inout" | "scratch"} role
 * @property {number} bytes
 * @property {string} storage
 * @property {number[]} shape
 * @property {boolean} [packed]
 * @property {boolean} [alarm]
 *
 * @typedef {object} Pass
 * @property {string} name
 * @property {string} shader
 * @property {[number, number, number]} workgroups
 * @property {boolean} submitAfter
 * @property {{ type: GPUBufferBindingType, buffer: number, words?: number[] }[]} bindings
 *
 * @typedef {object} Plan
 * @property {string} operator
 * @property {{ limits: Record<string, number>, subgroupMinSize: number, subgroupMaxSize: number }} device
 * @property {GPUFeatureName[]} requiredFeatures
 * @property {PlanBuffer[]} buffers
 * @property {Pass[]} passes
 * @property {Map<string, string>} shaders
 *
 * @typedef {Record<string, ArrayBuffer | ArrayBufferView>} Inputs
 * @typedef {(size: number, usage: number, contents?: GPUAllowSharedBufferSource) => GPUBuffer} CreateBuffer
 */

// Node has no GPUBufferUsage unless the program installs it, so these are the standard's values.
const MAP_READ = 0x1,
  COPY_SRC = 0x4,
  COPY_DST = 0x8,
  UNIFORM = 0x40,
  STORAGE = 0x80;
const COMPUTE_STAGE = 0x4,
  MAP_MODE_READ = 0x1;

// For each storage type, the bytes of an element and the arrays that hold such elements.
/** @type {Record<string, [number, ...string[]]>} */
const ELEMENTS = {
  float32: [4, "Float32Array"],
  float16: [2, "Float16Array", "Uint16Array"],
  bfloat16: [2, "Uint16Array"],
  int8: [4, "Int32Array"],
  int16: [4, "Int32Array"],
  int32: [4, "Int32Array"],
  int64: [8, "BigInt64Array"],
  uint8: [4, "Uint32Array"],
  uint16: [4, "Uint32Array"],
  uint32: [4, "Uint32Array"],
  uint64: [8, "BigUint64Array"],
  bool: [4, "Uint32Array"],
};
const RAW_BYTES = ["ArrayBuffer", "DataView", "Uint8Array"];

/**
 * Whether a buffer of the plan takes its contents from the caller.
 * @param {PlanBuffer} buffer
 */
export const isInput = ({ role }) => role === "input" || role === "inout";

/**
 * Reads an export.
 * @param {(name: string) => string | Promise<string>} readText Gives the text of one of its files.
 * @returns {Promise<Plan>}
 */
export async function loadPlan(readText) {
  /** @type {Omit<Plan, "shaders"> & { planFormat: number }} */
  const plan = JSON.parse(await readText("plan.json"));
  if (plan.planFormat !== 1) {
    throw new Error(`this player reads planFormat 1, not ${plan.planFormat}`);
  }
  const shaders = new Map();
  for (const name of new Set(plan.passes.map((pass) => pass.shader))) {
    shaders.set(name, await readText(name));
  }
  return { ...plan, shaders };
}

/**
 * Asks for a device with the plan's features, and its limits as far as they go.
 * @param {GPUAdapter} adapter
 * @param {Plan} plan
 */
export function requestDevice(adapter, plan) {
  /** @type {Record<string, number>} */
  const requiredLimits = {};
  for (const [name, value] of Object.entries(plan.device.limits)) {
    if (name.startsWith("max") && name in adapter.limits) {
      requiredLimits[name] = Math.min(value, Reflect.get(adapter.limits, name));
    }
  }
  return adapter.requestDevice({ requiredFeatures: plan.requiredFeatures, requiredLimits });
}

/**
 * WebGPU reports a missing feature or a low limit itself, but a shader written for other subgroup
 * sizes would just give wrong answers.
 * @param {GPUDevice} device
 * @param {Plan} plan
 */
function checkSubgroupSizes(device, plan) {
  const { subgroupMinSize: min = 0, subgroupMaxSize: max = 0 } = device.adapterInfo ?? {};
  const assumed = plan.device;
  const fits = min >= assumed.subgroupMinSize && max <= assumed.subgroupMaxSize;
  if (plan.requiredFeatures.includes("subgroups") && assumed.subgroupMinSize && !fits) {
    throw new Error(
      `the plan assumes subgroups of ${assumed.subgroupMinSize} to ${assumed.subgroupMaxSize}, ` +
        `and this device ${min ? `has ${min} to ${max}` : "does not tell its own"}`,
    );
  }
}

/**
 * An optional input that the export left out would be ignored.
 * @param {Plan} plan
 * @param {Inputs} inputs
 */
function checkInputNames(plan, inputs) {
  const names = plan.buffers.filter(isInput).map(({ name }) => name);
  const unknown = Object.keys(inputs).find((name) => !names.includes(name));
  if (unknown) throw new Error(`the plan has no input "${unknown}", only ${names.join(", ")}`);
}

/**
 * @param {PlanBuffer} buffer
 * @param {ArrayBuffer | ArrayBufferView} data
 */
function paddedBytes({ name, storage, packed, shape, bytes }, data) {
  const [elementBytes, ...arrays] = packed ? [1, "Uint8Array"] : ELEMENTS[storage];
  const kind = Reflect.get(Object(data), Symbol.toStringTag) ?? data?.constructor?.name;
  const isElements = arrays.includes(kind);
  if (!isElements && !RAW_BYTES.includes(kind)) {
    throw new Error(`input "${name}" is ${storage}, and needs ${arrays.join(" or ")}, not ${kind}`);
  }
  const needed = shape.reduce((product, length) => product * length, elementBytes);
  // Raw bytes may be another call's output, which is padded.
  const isPadded = !isElements && data.byteLength === bytes;
  if (data.byteLength !== needed && !isPadded) {
    throw new Error(`input "${name}" needs ${needed} bytes, not ${data.byteLength}`);
  }
  const padded = new Uint8Array(bytes);
  const view = ArrayBuffer.isView(data) ? data : new DataView(data);
  padded.set(new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
  return padded;
}

/**
 * The layout comes from the plan, because a shader need not use every binding.
 * @param {GPUDevice} device
 * @param {GPUCommandEncoder} encoder
 * @param {Pass} pass
 * @param {string} code
 * @param {GPUBuffer[]} resources
 */
function encodePass(device, encoder, pass, code, resources) {
  const layout = device.createBindGroupLayout({
    entries: pass.bindings.map(({ type }, binding) => ({
      binding,
      visibility: COMPUTE_STAGE,
      buffer: { type },
    })),
  });
  const pipeline = device.createComputePipeline({
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute: {
      module: device.createShaderModule({ label: pass.shader, code }),
      entryPoint: "main",
    },
  });
  const entries = resources.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const compute = encoder.beginComputePass({ label: pass.name });
  compute.setPipeline(pipeline);
  compute.setBindGroup(0, device.createBindGroup({ layout, entries }));
  compute.dispatchWorkgroups(...pass.workgroups);
  compute.end();
}

/**
 * Returns a copy to map of each output and alarm. New buffers hold zeros, which serves `zeroInit`.
 * @param {GPUDevice} device
 * @param {Plan} plan
 * @param {Inputs} inputs
 * @param {CreateBuffer} createBuffer
 */
function submit(device, plan, inputs, createBuffer) {
  const buffers = plan.buffers.map((buffer) => {
    const contents = isInput(buffer) ? paddedBytes(buffer, inputs[buffer.name]) : undefined;
    return createBuffer(buffer.bytes, STORAGE | UNIFORM | COPY_SRC, contents);
  });
  let encoder = device.createCommandEncoder();
  for (const pass of plan.passes) {
    const resources = pass.bindings.map(({ buffer, words }) =>
      words ? createBuffer(words.length * 4, UNIFORM, new Uint32Array(words)) : buffers[buffer],
    );
    encodePass(device, encoder, pass, plan.shaders.get(pass.shader) ?? "", resources);
    if (pass.submitAfter) {
      device.queue.submit([encoder.finish()]);
      encoder = device.createCommandEncoder();
    }
  }
  const outputs = [];
  for (const [index, { name, role, bytes, alarm }] of plan.buffers.entries()) {
    if (role === "output" || role === "inout" || alarm) {
      const copy = createBuffer(bytes, MAP_READ);
      encoder.copyBufferToBuffer(buffers[index], 0, copy, 0, bytes);
      outputs.push({ name, copy, alarm });
    }
  }
  device.queue.submit([encoder.finish()]);
  return outputs;
}

/**
 * Runs a plan once. `inputs` maps names to typed arrays or raw bytes, and the result maps each
 * output's name to an ArrayBuffer. Both are in the GPU's layout.
 * @param {GPUDevice} device
 * @param {Plan} plan
 * @param {Inputs} inputs
 */
export async function play(device, plan, inputs) {
  checkSubgroupSizes(device, plan);
  checkInputNames(plan, inputs);
  /** @type {GPUBuffer[]} */
  const created = [];
  /** @type {CreateBuffer} */
  const createBuffer = (size, usage, contents) => {
    const buffer = device.createBuffer({ size, usage: usage | COPY_DST });
    created.push(buffer);
    if (contents) device.queue.writeBuffer(buffer, 0, contents);
    return buffer;
  };
  try {
    let outputs, error;
    device.pushErrorScope("validation");
    try {
      outputs = submit(device, plan, inputs, createBuffer);
    } finally {
      error = await device.popErrorScope();
    }
    if (error) throw new Error(`${plan.operator}: ${error.message}`);
    /** @type {Record<string, ArrayBuffer>} */
    const results = {};
    for (const { name, copy, alarm } of outputs) {
      await copy.mapAsync(MAP_MODE_READ);
      const bytes = copy.getMappedRange().slice(0);
      if (!alarm) results[name] = bytes;
      else if (new Uint32Array(bytes)[0])
        throw new Error(`${plan.operator}: an index is out of range`);
    }
    return results;
  } finally {
    for (const buffer of created) buffer.destroy();
  }
}
