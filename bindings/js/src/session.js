import { contextOf } from "./device.js";
import { Downloads } from "./download.js";
import { invalid } from "./error.js";
import { Folder } from "./folder.js";
import { placeOfFile } from "./locations.js";
import { Lent } from "./module.js";
import { describeAll, receiveAll } from "./tensor.js";

/** @import { Context } from "./device.js" */
/** @import { Bytes } from "./locations.js" */
/** @import { Tensor } from "./tensor.js" */
/**
 * @typedef {"cpu" | "cpu-pinned" | "gpu-buffer"} Location
 * @typedef {{ name: string, isTensor: true, type: string, shape: (number | string)[] }} ValueMetadata
 *
 * @typedef {object} OwnOptions
 * @property {(string | { path: string, data: string | URL | Bytes })[]} [externalData] By default, side files lie beside the model.
 * @property {Location | Record<string, Location>} [preferredOutputLocation]
 * @property {GPUDevice} [device]
 * @property {boolean} [fuse] Off, each node runs by itself.
 *
 * @typedef {OwnOptions & import("./download.js").DownloadOptions & Record<string, any>} SessionOptions
 *   onnxruntime-web's other options have no effect.
 */

/**
 * @param {string | URL | Bytes} model
 * @param {SessionOptions} options
 */
function folderOf(model, options) {
  const downloads = new Downloads(model, options);
  const { locate, path } = placeOfFile(model, downloads);
  const beside = path.replace(/[^/]*$/, "");
  const given = new Map(
    (options.externalData ?? []).map((file) => {
      const { path: name, data } = typeof file === "string" ? { path: file, data: file } : file;
      return [beside + name.replace(/^\.\//, ""), placeOfFile(data, downloads)];
    }),
  );
  const folder = new Folder((name, within) => {
    const place = given.get(name);
    return place ? place.locate(place.path) : locate(name, within);
  });
  return { folder, path, downloads };
}

/** An ONNX model on a device, as onnxruntime-web's. */
export class InferenceSession {
  #context;
  #folder;
  #handle;
  /** @type {string[]} */
  #stays;

  /**
   * @private
   * @param {Context} context
   * @param {Folder} folder
   * @param {any} model
   * @param {SessionOptions["preferredOutputLocation"]} locations
   */
  constructor(context, folder, { handle, inputs, outputs, metadata }, locations) {
    this.#context = context;
    this.#folder = folder;
    this.#handle = handle;
    /** @type {(ports: any[]) => ValueMetadata[]} */
    const describe = (ports) =>
      ports
        .filter((port) => !port.hasDefault)
        .map(({ name, type, shape }) => ({ name, isTensor: true, type, shape }));
    this.inputMetadata = describe(inputs);
    this.outputMetadata = describe(outputs);
    this.inputNames = this.inputMetadata.map(({ name }) => name);
    this.outputNames = this.outputMetadata.map(({ name }) => name);
    /** @type {Record<string, string>} The file's `metadata_props`. */
    this.metadata = metadata;
    this.#stays = this.outputNames.filter(
      (name) => (typeof locations === "object" ? locations[name] : locations) === "gpu-buffer",
    );
  }

  /**
   * Reads and checks a model. Its weights go to the GPU at the first run.
   * @param {string | URL | Bytes} model A URL, ORG/NAME:PATH on the Hub, bytes, or in Node a path.
   * @param {SessionOptions | number} [options] Or, with an ArrayBuffer, a byte offset, a length and the options.
   * @param {any[]} rest
   * @returns {Promise<InferenceSession>}
   */
  static async create(model, options = {}, ...rest) {
    if (typeof options === "number") {
      const length = typeof rest[0] === "number" ? rest.shift() : undefined;
      return InferenceSession.create(
        new Uint8Array(/** @type {ArrayBuffer} */ (model), options, length),
        rest[0],
      );
    }
    const locations = options.preferredOutputLocation ?? "cpu";
    const unknown = (typeof locations === "object" ? Object.values(locations) : [locations]).find(
      (it) => !["cpu", "cpu-pinned", "gpu-buffer"].includes(it),
    );
    if (unknown)
      throw invalid(`preferredOutputLocation must be "cpu" or "gpu-buffer", not ${unknown}`);
    const { folder, path, downloads } = folderOf(model, options);
    try {
      const context = await contextOf(
        options.device ??
          options.executionProviders?.find((/** @type {any} */ it) => it.device)?.device,
      );
      const read = await context.askAside(
        { verb: "readModel", folder: new Lent(folder), path, fuse: options.fuse ?? true },
        options.signal,
      );
      folder.settle();
      await downloads.record();
      return new InferenceSession(context, folder, read, locations);
    } catch (error) {
      await folder.close();
      throw error;
    }
  }

  /**
   * @param {Record<string, Tensor>} feeds
   * @param {readonly string[] | Record<string, any>} [fetches] The outputs to give; by default all.
   * @param {object} [_options] onnxruntime-web's, which have no effect.
   * @returns {Promise<Record<string, Tensor>>}
   */
  // eslint-disable-next-line no-unused-vars
  async run(feeds, fetches = {}, _options = {}) {
    if (Object(feeds) !== feeds || Array.isArray(feeds))
      throw invalid("feeds must be an object of tensors by name");
    const into = /** @type {Record<string, any>} */ (fetches);
    const named = Array.isArray(fetches)
      ? fetches
      : this.outputNames.filter((name) => Object.hasOwn(fetches, name));
    const unknown = named.find((name) => !this.outputNames.includes(name));
    if (unknown)
      throw invalid(`unknown output "${unknown}"; the outputs are ${this.outputNames.join(", ")}`);
    const targets = Array.isArray(fetches) ? [] : named.filter((name) => into[name]);
    const resident = targets.filter((name) => into[name].location === "gpu-buffer");
    const context = this.#context;
    const replies = await context
      .ask({
        verb: "run",
        handle: this.#handle,
        inputs: describeAll(Object.entries(feeds)),
        into: describeAll(
          resident.map((name) => [name, into[name]]),
          true,
        ),
        wanted: named.length > 0 ? named : this.outputNames,
        stays: this.#stays.filter((name) => !targets.includes(name)),
      })
      .finally(() => this.#folder.settle());
    const outputs = receiveAll(context, replies);
    for (const name of targets) {
      const [made, target] = [outputs[name], into[name]];
      if (made && `${made.type} ${made.dims}` !== `${target.type} ${target.dims}`) {
        throw invalid(
          `output "${name}" is ${made.type} [${made.dims}], not ${target.type} [${target.dims}]`,
        );
      }
      if (made)
        new Uint8Array(target.data.buffer).set(
          new Uint8Array(made.data.buffer),
          target.data.byteOffset,
        );
      outputs[name] = target;
    }
    return outputs;
  }

  /** Frees the weights. Tensors that runs gave stay valid. */
  async release() {
    await this.#context.release(this.#handle);
    await this.#folder.close();
  }
}
