import { checkOptions, invalid, WgkError } from "./error.js";
import { ask, askNow, Lent, memory } from "./module.js";
import { objectCount } from "./objects.js";
import { platform } from "./platform.js";
import { devices } from "./webgpu.js";

const matrixFeature = "chromium-experimental-subgroup-matrix";
const optionalFeatures = ["shader-f16", "subgroups", matrixFeature];
const limitNames = [
  "maxBindGroups",
  "maxBindingsPerBindGroup",
  "maxBufferSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
  "maxComputeWorkgroupSizeZ",
  "maxComputeWorkgroupStorageSize",
  "maxComputeWorkgroupsPerDimension",
  "maxDynamicStorageBuffersPerPipelineLayout",
  "maxDynamicUniformBuffersPerPipelineLayout",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxUniformBufferBindingSize",
  "maxUniformBuffersPerShaderStage",
  "minStorageBufferOffsetAlignment",
  "minUniformBufferOffsetAlignment",
];

/** @type {(limits: any) => Record<string, number>} */
const computeLimits = (limits) =>
  Object.fromEntries(limitNames.map((name) => [name, limits[name]]));

/**
 * Opens a device with all that wgk can use of the best adapter.
 * @param {object} [options]
 * @param {boolean} [options.defaultLimits] WebGPU's default limits in place of the adapter's.
 * @param {string[]} [options.without] Features to go without.
 * @param {GPUPowerPreference} [options.powerPreference]
 */
export async function requestDevice(options = {}) {
  checkOptions(options, ["defaultLimits", "without", "powerPreference"]);
  const { defaultLimits, without = [], powerPreference = "high-performance" } = options;
  const unknown = without.find((name) => !optionalFeatures.includes(name));
  if (unknown)
    throw invalid(`unknown feature "${unknown}"; wgk uses ${optionalFeatures.join(", ")}`);
  const adapter = await (await platform.gpu()).requestAdapter({ powerPreference });
  if (!adapter) {
    throw new WgkError(
      "no_adapter",
      "WebGPU has no adapter: turn on the browser's graphics acceleration, or install the GPU's driver",
    );
  }
  const features = optionalFeatures.filter(
    (name) => adapter.features.has(name) && !without.includes(name),
  );
  return adapter.requestDevice({
    requiredFeatures: /** @type {GPUFeatureName[]} */ (features),
    requiredLimits: defaultLimits ? {} : computeLimits(adapter.limits),
  });
}

/**
 * In Node only an adapter tells them, and a device does not tell its adapter.
 * @type {(info: any, gpu: GPU) => Promise<any[]>}
 */
async function matricesOf(info, gpu) {
  if (info.subgroupMatrixConfigs?.length) return [...info.subgroupMatrixConfigs];
  for (const powerPreference of /** @type {const} */ (["high-performance", "low-power"])) {
    /** @type {any} */
    const other = (await gpu.requestAdapter({ powerPreference }))?.info;
    if (["vendor", "device", "description"].every((key) => other?.[key] === info[key]))
      return [...(other.subgroupMatrixConfigs ?? [])];
  }
  return [];
}

/** @type {(device: GPUDevice, gpu: GPU) => Promise<object>} As `wgk devices --json` prints it. */
async function describe(device, gpu) {
  /** @type {any} */
  const info = device.adapterInfo ?? {};
  const features = optionalFeatures.filter((name) => device.features.has(name));
  const configs = features.includes(matrixFeature) ? await matricesOf(info, gpu) : [];
  const sizes = features.includes("subgroups") ? info : {};
  return {
    name:
      info.device ||
      info.description ||
      `${info.vendor ?? ""} ${info.architecture ?? ""}`.trim() ||
      "GPU",
    vendor: info.vendor?.toLowerCase(),
    architecture: info.architecture?.toLowerCase(),
    backend: platform.backend,
    isSoftware:
      Boolean(info.isFallbackAdapter) || ["software", "swiftshader"].includes(info.architecture),
    subgroupMinSize: sizes.subgroupMinSize,
    subgroupMaxSize: sizes.subgroupMaxSize,
    features,
    wgslLanguageFeatures: [...gpu.wgslLanguageFeatures],
    limits: computeLimits(device.limits),
    subgroupMatrixConfigs: configs.map(({ componentType, resultComponentType, M, N, K }) => ({
      componentType,
      resultComponentType,
      M,
      N,
      K,
    })),
  };
}

/** wgk's state on one device, where requests take turns. */
export class Context {
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();

  /**
   * @param {GPUDevice} device
   * @param {number} handle
   * @param {AbortSignal} lost
   */
  constructor(device, handle, lost) {
    this.device = device;
    this.handle = handle;
    this.lost = lost;
    device.lost.then(() => this.drop(handle));
  }

  /**
   * @template T
   * @param {() => T | Promise<T>} job
   */
  #inTurn(job) {
    const result = this.#last.then(job);
    this.#last = result.then(
      () => {},
      () => {},
    );
    return result;
  }

  /**
   * @param {object} request
   * @param {AbortSignal} [signal]
   */
  ask(request, signal) {
    return this.#inTurn(() => this.askAside(request, signal));
  }

  /**
   * For a request that does not use the device.
   * @param {object} request
   * @param {AbortSignal} [signal]
   */
  askAside(request, signal) {
    return ask({ ...request, context: this.handle }, signal, this.lost).catch((error) => {
      throw error.code === "device_lost" && error !== this.lost.reason
        ? lossOf(error.message)
        : error;
    });
  }

  /**
   * After the requests made so far.
   * @param {number} handle
   */
  drop(handle) {
    return this.#inTurn(() => askNow({ verb: "drop", handle })).catch(() => {});
  }

  /**
   * Also frees the buffers that a model leaves behind.
   * @param {number} handle
   */
  async release(handle) {
    await this.drop(handle);
    await this.ask({ verb: "trim" }).catch(() => {});
  }
}

/** @param {string} cause */
const lossOf = (cause) =>
  new WgkError(
    "device_lost",
    `the GPU device is lost (${cause}); create the session or model again, on a new device`,
  );

/** @type {WeakMap<GPUDevice, Promise<Context>>} */
const contexts = new WeakMap();
/** @type {Promise<GPUDevice> | undefined} */
let shared;

/** @param {GPUDevice} device */
async function open(device) {
  const loss = new AbortController();
  device.lost.then(({ reason, message }) => loss.abort(lossOf(message || reason)));
  devices.set(device, {
    description: JSON.stringify(await describe(device, await platform.gpu())),
    lost: loss.signal,
  });
  return new Context(
    device,
    await ask({ verb: "openDevice", device: new Lent(device) }, loss.signal),
    loss.signal,
  );
}

/** @param {GPUDevice} [given] By default, the shared one. */
export async function contextOf(given) {
  const device = given ?? (await env.webgpu.device);
  if (!(device.lost instanceof Promise)) throw invalid("device must be a GPUDevice");
  const context = contexts.get(device) ?? open(device);
  contexts.set(device, context);
  context.catch(() => contexts.delete(device));
  return context;
}

/** @param {Promise<GPUDevice>} device */
function share(device) {
  const forget = () => shared === device && (shared = undefined);
  device.then(({ lost }) => lost).then(forget, forget);
  return (shared = device);
}

/** Settings for the whole program. What else onnxruntime-web's has may be set, to no effect. */
export const env = {
  /** Where Hub names lead. */
  hub: "https://huggingface.co",
  webgpu: {
    /** @type {GPUPowerPreference | undefined} */
    powerPreference: undefined,
    /**
     * The device that is used where none is given. After a loss, it is a new one.
     * @returns {Promise<GPUDevice>}
     */
    get device() {
      return shared ?? share(requestDevice({ powerPreference: this.powerPreference }));
    },
    /** @param {GPUDevice | Promise<GPUDevice>} device */
    set device(device) {
      share(Promise.resolve(device));
    },
  },
  /** @type {Record<string, unknown>} */
  wasm: {},
  /** @type {Record<string, unknown>} */
  webgl: {},
  /** @type {Record<string, string>} */
  versions: {},
  /** @type {string | undefined} */
  logLevel: undefined,
};

/**
 * A device as kernels see it, and what wgk holds.
 * @param {GPUDevice} [device]
 * @returns {Promise<{ device: { name: string, features: string[], isSoftware: boolean } & Record<string, any>,
 *   pipelinesCompiled: number, dispatches: number, liveBytes: number, pooledBytes: number, wasmBytes: number, objects: number }>}
 */
export async function inspect(device) {
  const counts = await (await contextOf(device)).ask({ verb: "inspect" });
  return { ...counts, wasmBytes: memory().byteLength, objects: objectCount() };
}
