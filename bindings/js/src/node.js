// The entry point in Node: Dawn from the package `webgpu`, paths, and a cache on disk.
import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import * as fs from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

import { env } from "./device.js";
import { causeOf, WgkError } from "./error.js";
import { platform } from "./platform.js";

export * from "./index.js";
export { default } from "./index.js";

/** @param {string} path */
async function openFile(path) {
  const file = await fs.open(path);
  const { size, mtimeMs } = await file.stat();
  /** @type {(start: number, end: number) => Promise<Uint8Array>} */
  const read = async (start, end) => {
    const bytes = new Uint8Array(end - start);
    const { bytesRead } = await file.read(bytes, 0, bytes.length, start);
    if ((await file.stat()).mtimeMs !== mtimeMs) throw new Error("it was written to");
    return bytes.subarray(0, bytesRead);
  };
  return { size, read, close: () => file.close() };
}

/** @type {import("./platform.js").Locate} */
async function locate(name, within) {
  if (!(await fs.stat(name).catch(() => null))?.isFile()) return null;
  if (within !== undefined) {
    const [real, folder] = await Promise.all([fs.realpath(name), fs.realpath(within)]);
    // In the Hub's cache, each file of REPOSITORY/snapshots/COMMIT is a link into REPOSITORY/blobs.
    const blobs = folder.replace(/([\\/])snapshots[\\/].*/, "$1blobs");
    if (!real.startsWith(join(folder, sep)) && dirname(real) !== blobs) {
      throw new WgkError(
        "invalid_file",
        `its weights are in ${name}, a link that leaves the model's folder`,
      );
    }
  }
  return { open: () => openFile(name) };
}

platform.disk = (location) => {
  if (/^(https?|blob|data):/.test(String(location))) return null;
  const path = resolve(
    String(location).startsWith("file:") ? fileURLToPath(location) : String(location),
  );
  return { path: path.replaceAll(sep, "/"), exists: existsSync(path), locate };
};

/** @param {string} text */
const hashOf = (text) => createHash("sha256").update(text).digest("hex");

// A folder for each URL holds one file, whose name is its version.
platform.store = async () => {
  const root = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "wgk", "downloads-v1");
  const folderOf = (/** @type {string} */ url) => join(root, hashOf(url));
  const versionsIn = async (/** @type {string} */ folder) =>
    (await fs.readdir(folder).catch(() => [])).filter((name) => name.startsWith("="));
  return {
    shorten: hashOf,
    find: async (url) => {
      const [name] = await versionsIn(folderOf(url));
      return name
        ? {
            version: name.slice(1),
            open: () => openFile(join(folderOf(url), name)),
          }
        : null;
    },
    put: async (url, version, body) => {
      const folder = folderOf(url);
      const [staged, name] = [join(folder, randomUUID()), `=${version}`];
      await fs.mkdir(folder, { recursive: true });
      try {
        await fs.writeFile(staged, /** @type {any} */ (body));
        await fs.rename(staged, join(folder, name));
      } finally {
        await fs.rm(staged, { force: true });
      }
      for (const old of await versionsIn(folder))
        if (old !== name) await fs.rm(join(folder, old), { force: true });
    },
  };
};

/** @type {Promise<GPU> | undefined} Dawn crashes if this is collected while its devices are in use. */
let gpu;
// Subgroup matrices are behind the first and the last, and NVIDIA's float16 behind the second.
const toggles =
  "enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia,use_vulkan_memory_model";

platform.gpu = async () =>
  globalThis.navigator?.gpu ??
  (gpu ??= import("webgpu").then(
    ({ create }) => create([toggles]),
    (error) => {
      throw new WgkError(
        "no_adapter",
        `Node has no WebGPU of its own: run "npm install webgpu" (${causeOf(error)})`,
      );
    },
  ));
platform.backend = process.platform === "linux" ? "vulkan" : "";
platform.module = (url) => /** @type {Promise<any>} */ (fs.readFile(url));
env.hub = process.env.HF_ENDPOINT || env.hub;
