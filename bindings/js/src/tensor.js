import { invalid } from "./error.js";
import { askNow, Lent } from "./module.js";
import { get, release } from "./objects.js";
import { snapshot } from "./uploads.js";

/** @import { Context } from "./device.js" */

/** @type {any} */
const { Float16Array: Halves } = globalThis;

/** Without a type, an array means the first that has its class. */
const arrays = {
  float32: Float32Array,
  float16: Halves ?? Uint16Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
  bfloat16: Uint16Array,
};

/**
 * @typedef {keyof typeof arrays} DataType
 * @typedef {Float32Array | Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | Uint32Array | BigInt64Array | BigUint64Array} Data
 * @typedef {object} TensorLike A `Tensor`, or the same under the names of `@huggingface/kernels`.
 * @property {Data} [data]
 * @property {GPUBuffer} [buffer]
 * @property {number} [byteOffset]
 * @property {readonly number[]} [shape]
 * @property {DataType} [dtype]
 */

/** @param {any} type */
function arrayFor(type) {
  if (Object.hasOwn(arrays, type)) return arrays[/** @type {DataType} */ (type)];
  throw invalid(`WebGPU has no tensors of ${type}; wgk has ${Object.keys(arrays).join(", ")}`);
}

/** @type {(data: any) => string} Its class, in whichever realm it was made. */
const kindOf = (data) => data?.[Symbol.toStringTag] ?? typeof data;

/** @type {(data: unknown, halves: DataType) => DataType} */
function typeOf(data, halves) {
  const kind = kindOf(data).replace("Clamped", "");
  const found = Object.entries(arrays).find(([, { name }]) => name === kind)?.[0];
  if (!found)
    throw invalid(`a tensor's data must be a typed array of a type that WebGPU has, not ${kind}`);
  return kind === "Uint16Array" ? halves : /** @type {DataType} */ (found);
}

/** @param {any} dims */
function countOf(dims) {
  if (!Array.isArray(dims) || !dims.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    throw invalid(`a shape must be an array of whole numbers, not ${dims}`);
  }
  return dims.reduce((count, size) => count * size, 1);
}

/** @type {(type: DataType, data: any, dims: readonly number[]) => void} */
function checkData(type, data, dims) {
  const { name } = arrayFor(type);
  const kind = kindOf(data).replace("Clamped", "");
  if (kind !== name && !(type === "float16" && kind === "Uint16Array"))
    throw invalid(`a ${type} tensor needs a ${name}, not ${kind}`);
  if (data.length !== countOf(dims))
    throw invalid(`shape [${dims}] has ${countOf(dims)} elements, but the data has ${data.length}`);
}

/** @type {(type: DataType, values: any[]) => Data} */
function fromValues(type, values) {
  const Class = arrayFor(type);
  if (type.includes("float16") && Class === Uint16Array)
    throw invalid(`give ${type} as a Uint16Array of its bits`);
  return type.endsWith("64") ? Class.from(values, BigInt) : Class.from(values);
}

/** @param {DataType} type onnxruntime-web packs narrow integers, and nothing would tell its layout from wgk's. */
function checkWidth(type) {
  if (arrayFor(type).BYTES_PER_ELEMENT < 4 && !type.includes("float"))
    throw invalid(`wgk holds ${type} a word each; pass it as CPU data`);
}

/**
 * @typedef {{ context: Context, handle: number }} Own Of a tensor that wgk made.
 * @typedef {object} Resident
 * @property {Own} [own]
 * @property {GPUBuffer} [buffer]
 * @property {number} byteOffset
 * @property {number} byteLength
 * @property {DataType} storageDtype
 * @property {() => Promise<Data>} [download]
 * @property {() => void} [dispose]
 */

/** @type {WeakMap<object, Resident>} */
const residents = new WeakMap();
/** @type {FinalizationRegistry<Own>} */
const forgotten = new FinalizationRegistry(({ context, handle }) => context.drop(handle));

/** As onnxruntime-web's. It also answers to the names of `@huggingface/kernels`. */
export class Tensor {
  /** @type {Data | undefined} Public, as in onnxruntime-web, so that `postMessage` carries it. */
  cpuData;

  /**
   * `new Tensor(type, data, dims?)` or `new Tensor(typedArray, dims?)`.
   * @param {DataType | Data | readonly boolean[]} type
   * @param {Data | readonly (number | bigint | boolean)[]} [data]
   * @param {readonly number[]} [dims]
   */
  constructor(type, data, dims) {
    /** @type {any[]} */
    const [name, values, shape] =
      typeof type === "string"
        ? [type, data, dims]
        : [
            Array.isArray(type) && typeof type[0] === "boolean" ? "bool" : typeOf(type, "uint16"),
            type,
            data,
          ];
    /** @type {DataType} */
    this.type = name;
    this.cpuData = Array.isArray(values) ? fromValues(name, values) : values;
    /** @type {readonly number[]} */
    this.dims = shape ?? [values?.length ?? 0];
    checkData(name, this.cpuData, this.dims);
  }

  /**
   * A tensor in a buffer of the caller's, which needs the usage STORAGE.
   * @param {GPUBuffer} buffer
   * @param {{ dataType?: DataType, dims: readonly number[], download?: () => Promise<Data>, dispose?: () => void }} options
   */
  static fromGpuBuffer(buffer, { dataType = "float32", dims, download, dispose }) {
    checkWidth(dataType);
    const width = arrayFor(dataType).BYTES_PER_ELEMENT;
    return Tensor.onDevice(dataType, dims, {
      buffer,
      byteOffset: 0,
      byteLength: countOf(dims) * width,
      storageDtype: dataType,
      download,
      dispose,
    });
  }

  /**
   * @internal
   * @param {DataType} type
   * @param {readonly number[]} dims
   * @param {Resident} resident
   */
  static onDevice(type, dims, resident) {
    const tensor = new Tensor(type, new (arrayFor(type))());
    [tensor.dims, tensor.cpuData] = [dims, undefined];
    residents.set(tensor, resident);
    if (resident.own) forgotten.register(tensor, resident.own, tensor);
    return tensor;
  }

  get size() {
    return /** @type {number} */ (countOf(this.dims));
  }

  /** @returns {"cpu" | "gpu-buffer" | "none"} */
  get location() {
    return this.cpuData ? "cpu" : residents.has(this) ? "gpu-buffer" : "none";
  }

  get data() {
    if (this.cpuData) return this.cpuData;
    throw invalid(
      this.destroyed ? "the tensor is disposed" : "the tensor is on the GPU; await its getData()",
    );
  }

  /** It is the tensor's until `dispose`, which must then be called. */
  get gpuBuffer() {
    const resident = residents.get(this);
    if (!resident)
      throw invalid(this.destroyed ? "the tensor is disposed" : "the tensor is not on the GPU");
    forgotten.unregister(this);
    return /** @type {GPUBuffer} */ (
      resident.buffer ??= get(askNow({ verb: "share", handle: resident.own?.handle }))
    );
  }

  /**
   * From then on it is a CPU tensor.
   * @param {boolean} [releaseData] Frees the GPU's copy now, and not at `dispose`.
   */
  async getData(releaseData) {
    const resident = residents.get(this);
    if (!resident || this.cpuData) return this.data;
    if (!resident.download) throw invalid("the tensor was made with no download function");
    const data = await resident.download();
    if (releaseData) this.dispose();
    return (this.cpuData = data);
  }

  /**
   * @param {readonly number[]} dims
   * @returns {Tensor}
   */
  reshape(dims) {
    const resident = this.cpuData ? undefined : residents.get(this);
    if (!resident || resident.download || resident.dispose)
      return new Tensor(this.type, this.data, dims);
    if (countOf(dims) !== this.size) throw invalid(`cannot reshape [${this.dims}] to [${dims}]`);
    return Tensor.onDevice(this.type, dims, resident);
  }

  dispose() {
    const resident = residents.get(this);
    residents.delete(this);
    forgotten.unregister(this);
    this.cpuData = undefined;
    resident?.own?.context.drop(resident.own.handle);
    resident?.dispose?.();
  }

  get shape() {
    return this.dims;
  }
  get dtype() {
    return this.type;
  }
  get buffer() {
    return this.location === "gpu-buffer" ? this.gpuBuffer : undefined;
  }
  get byteOffset() {
    return residents.get(this)?.byteOffset;
  }
  get byteLength() {
    return residents.get(this)?.byteLength;
  }
  /** The type in the buffer: a word for a narrow integer, and uint32 for a kernel's indices. */
  get storageDtype() {
    return residents.get(this)?.storageDtype;
  }
  get destroyed() {
    return this.location === "none";
  }
  destroy() {
    this.dispose();
  }
}

/**
 * A tensor as a request describes it. Other libraries' tensors do too.
 * @param {any} tensor
 * @param {boolean} isOutput Then a shape and a type are enough.
 */
function describe(tensor, isOutput) {
  if (Object(tensor) !== tensor) throw invalid(`it is ${tensor}, not a tensor`);
  const own = tensor.cpuData ? undefined : residents.get(tensor)?.own;
  const stated = tensor.dims ?? tensor.shape;
  countOf(stated);
  const shape = [...stated];
  if (own) return { handle: own.handle, shape };
  const dtype = tensor.type ?? tensor.dtype;
  const buffer = tensor.location === "gpu-buffer" ? tensor.gpuBuffer : tensor.buffer;
  if (buffer) {
    if (tensor.location) checkWidth(dtype);
    if (!("mapState" in Object(buffer))) throw invalid("its buffer is no GPUBuffer");
    return {
      dtype: dtype ?? "float32",
      shape,
      buffer: new Lent(buffer),
      offset: tensor.byteOffset ?? 0,
    };
  }
  if (isOutput) {
    if ("data" in tensor) throw invalid("an output must be on the GPU");
    return { dtype: dtype ?? "float32", shape };
  }
  const { data } = tensor;
  const type = dtype ?? typeOf(data, "float16");
  checkData(type, data, shape);
  // A copy, as the request may wait its turn while the caller reuses the array.
  return {
    dtype: type,
    shape,
    bytes: snapshot(new Uint8Array(data.buffer, data.byteOffset, data.byteLength)),
  };
}

/** @param {[string, unknown][]} tensors */
export function describeAll(tensors, areOutputs = false) {
  return Object.fromEntries(
    tensors.map(([name, tensor]) => {
      try {
        return [name, describe(tensor, areOutputs)];
      } catch (error) {
        throw invalid(`tensor "${name}": ${/** @type {Error} */ (error).message}`);
      }
    }),
  );
}

/** @type {(reply: any) => Data} */
function takeData({ dtype, bytes }) {
  const { buffer } = get(bytes);
  release(bytes);
  return new (arrayFor(dtype))(buffer);
}

/**
 * @param {Context} context
 * @param {any} reply
 */
export function receive(context, reply) {
  const { dtype, shape, handle, ...layout } = reply;
  if (!handle) return new Tensor(dtype, takeData(reply), shape);
  const download = async () => takeData(await context.ask({ verb: "read", handle }));
  return Tensor.onDevice(dtype, shape, { ...layout, own: { context, handle }, download });
}

/**
 * @param {Context} context
 * @param {object} replies
 * @returns {Record<string, Tensor>}
 */
export const receiveAll = (context, replies) =>
  Object.fromEntries(
    Object.entries(replies).map(([name, reply]) => [name, receive(context, reply)]),
  );
