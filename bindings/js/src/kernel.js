import { contextOf } from "./device.js";
import { downloadOptions, Downloads } from "./download.js";
import { checkOptions, invalid, WgkError } from "./error.js";
import { Folder } from "./folder.js";
import { hubName, onHub, placeOfFolder } from "./locations.js";
import { ask, askNow } from "./module.js";
import { describeAll, receiveAll } from "./tensor.js";

/** @import { Tensor, TensorLike } from "./tensor.js" */
/**
 * @typedef {object} CallOptions
 * @property {Record<string, unknown>} [attrs]
 * @property {Record<string, unknown>} [args] Scalars may also stand among the inputs.
 * @property {Record<string, Tensor | TensorLike>} [outputs] Each is a GPU tensor to write into, a shape and a type, or `{}` to ask for an optional one.
 * @property {"cpu" | "gpu"} [output]
 * @property {string} [variant]
 * @property {Record<string, unknown>} [tunables]
 *
 * @typedef {((inputs: Record<string, Tensor | TensorLike | number | bigint | boolean>, options?: CallOptions) => Promise<Record<string, Tensor>>) & { opId: string }} Kernel
 *
 * @typedef {object} PackageOptions
 * @property {GPUDevice} [device]
 * @property {string} [revision]
 * @property {number} [version] The same as the revision "v1", and so on.
 * @property {boolean} [trustRemoteCode] Needed outside the organisation webgpu-kernels.
 * @property {string} [expectedOpId]
 */

const trustedOrganisation = "webgpu-kernels/";
/** @type {FinalizationRegistry<number>} */
const forgotten = new FinalizationRegistry((handle) => askNow({ verb: "drop", handle }));

/**
 * The files of a packed package. The module checks their digests.
 * @param {string | URL} name
 * @param {PackageOptions & import("./download.js").DownloadOptions} options
 */
async function packedFiles(name, options) {
  const [, repository, stated] = hubName.exec(String(name)) ?? [];
  const revision =
    options.revision ?? stated ?? (options.version === undefined ? "" : `v${options.version}`);
  if (repository && !revision)
    throw invalid(`${name} needs a version or a revision; a folder's name begins with ./`);
  if (repository && !repository.startsWith(trustedOrganisation) && !options.trustRemoteCode) {
    throw invalid(
      `only ${trustedOrganisation} is trusted to run shaders; to trust ${name}, pass trustRemoteCode`,
    );
  }
  const downloads = new Downloads(name, options);
  const { locate, path } = repository
    ? { locate: onHub(`kernels/${repository}`, revision, downloads), path: "" }
    : placeOfFolder(name, downloads);
  const folder = new Folder(locate);
  const base = `${path.replace(/\/?(build\/webgpu\/?)?$/, "")}/build/webgpu/`.replace(
    /^\/(?=build)/,
    "",
  );
  try {
    const metadata = await folder.text(`${base}metadata.json`);
    const names = Object.keys(JSON.parse(metadata.trimStart()).digest?.files ?? {});
    if (names.some((file) => file.split(/[\\/]/).includes("..")))
      throw new SyntaxError("it lists a file outside the package");
    const texts = await Promise.all(
      names.map(async (file) => [file, await folder.text(base + file)]),
    );
    await downloads.record();
    return { ...Object.fromEntries(texts), "metadata.json": metadata };
  } catch (error) {
    throw error instanceof SyntaxError
      ? new WgkError("invalid_package", `${name}: metadata.json: ${error.message}`)
      : error;
  } finally {
    await folder.close();
  }
}

/**
 * One operator, called as in `@huggingface/kernels`.
 * @param {string | URL | Record<string, string>} name A built-in operator, a Hub name, the URL or path of a packed package, or any package's texts by file name.
 * @param {PackageOptions & import("./download.js").DownloadOptions} [options]
 * @returns {Promise<Kernel>}
 */
export async function getKernel(name, options = {}) {
  checkOptions(options, [
    "device",
    "revision",
    "version",
    "trustRemoteCode",
    "expectedOpId",
    ...downloadOptions,
  ]);
  const isNamed = typeof name === "string" || name instanceof URL;
  const source = !isNamed
    ? { files: name }
    : String(name).includes("/")
      ? { files: await packedFiles(name, options) }
      : { name };
  const { handle, id } = await ask({ verb: "loadPackage", ...source });

  /** @type {(...given: Parameters<Kernel>) => ReturnType<Kernel>} */
  const kernel = async (inputs, call = {}) => {
    checkOptions(call, ["attrs", "args", "outputs", "output", "variant", "tunables"]);
    const { attrs, args, outputs = {}, output = "cpu", variant, tunables } = call;
    if (!["cpu", "gpu"].includes(output))
      throw invalid(`output must be "cpu" or "gpu", not ${output}`);
    const given = Object.entries(inputs).filter(([, value]) => value !== undefined);
    const shaped = Object.entries(outputs).filter(([, tensor]) => tensor.shape);
    const wanted = Object.keys(outputs).filter((key) => !outputs[key].shape);
    const scalars = Object.fromEntries(given.filter(([, value]) => typeof value !== "object"));
    const request = {
      verb: "call",
      handle,
      options: { attrs, variant, tunables, args: { ...scalars, ...args }, wanted },
      inputs: describeAll(given.filter(([, value]) => typeof value === "object")),
      outputs: describeAll(shaped, true),

      stays: output === "gpu" || [],
    };
    const context = await contextOf(options.device);
    const replies = await context.ask(request);
    return { .../** @type {any} */ (outputs), ...receiveAll(context, replies) };
  };
  forgotten.register(kernel, handle);
  if (id !== (options.expectedOpId ?? id))
    throw new WgkError("invalid_package", `the package holds ${id}, not ${options.expectedOpId}`);
  return Object.assign(kernel, { opId: id });
}

/** @returns {Promise<string[]>} The names of the built-in operators. */
export const listOperators = () => ask({ verb: "listOperators" });
