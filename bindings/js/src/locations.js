// From the ways in which users name a model to its folder, and its path in that.
import { env } from "./device.js";
import { locateUrl } from "./download.js";
import { invalid } from "./error.js";
import { platform, sourceOf } from "./platform.js";

/** @import { DownloadOptions } from "./download.js" */
/** @import { Locate } from "./platform.js" */
/**
 * @typedef {Blob | ArrayBufferLike | ArrayBufferView} Bytes
 * @typedef {{ locate: Locate, path: string }} Place
 */

/** ORG/NAME[@REVISION][:PATH] */
export const hubName = /^(\w[\w.-]*\/\w[\w.-]*)(?:@([^:]+))?(?::(.*))?$/;

/** @param {string} path */
const encodePath = (path) => path.split("/").map(encodeURIComponent).join("/");

/**
 * @param {string} repository "ORG/NAME", or "kernels/ORG/NAME".
 * @param {string} revision
 * @param {DownloadOptions} options
 * @returns {Locate}
 */
export function onHub(repository, revision, options) {
  const base = `${env.hub.replace(/\/$/, "")}/${repository}/resolve/${encodeURIComponent(revision)}/`;
  const headers = options.token ? { authorization: `Bearer ${options.token}` } : undefined;
  return (name) => locateUrl(base + encodePath(name), options, headers);
}

/**
 * @param {Record<string, Bytes | string>} files
 * @returns {Locate}
 */
export function inMemory(files) {
  // Copies, since weights are read later and the caller may reuse an array.
  const blobs = new Map(
    Object.entries(files).map(([name, bytes]) => {
      if (bytes instanceof Blob) return [name, bytes];
      if (typeof bytes !== "string" && !("byteLength" in Object(bytes)))
        throw invalid(`expected a URL, a path or bytes, not ${bytes}`);
      return [name, new Blob([/** @type {BlobPart} */ (bytes)])];
    }),
  );
  return async (name) => {
    const blob = blobs.get(name);
    return blob ? { open: async () => sourceOf(blob) } : null;
  };
}

/**
 * @param {string | URL} location A URL, a Hub name, or in Node a path.
 * @param {DownloadOptions} options
 * @param {boolean} isFile Then a Hub name needs its path.
 * @returns {Place}
 */
export function placeOf(location, options, isFile) {
  const [, repository, revision = "main", inner] = hubName.exec(String(location)) ?? [];
  const local = platform.disk?.(location);
  if (repository && (inner || !isFile) && !local?.exists)
    return { locate: onHub(repository, revision, options), path: inner ?? "" };
  if (local) return local;
  const url =
    URL.canParse(location, globalThis.location?.href) &&
    new URL(location, globalThis.location?.href);
  if (!url) throw invalid(`"${location}" is no URL`);
  const isWeb = url.protocol.startsWith("http");
  const path = isWeb ? decodeURIComponent(url.pathname.slice(1)) : "model.onnx";
  const urlOf = (/** @type {string} */ name) =>
    name === path ? url.href : `${url.origin}/${encodePath(name)}`;
  return {
    path,
    locate: async (name) => (isWeb || name === path ? locateUrl(urlOf(name), options) : null),
  };
}

/**
 * @param {string | URL | Bytes} file
 * @param {DownloadOptions} options
 * @returns {Place}
 */
export const placeOfFile = (file, options) =>
  typeof file === "string" || file instanceof URL
    ? placeOf(file, options, true)
    : { locate: inMemory({ "model.onnx": file }), path: "model.onnx" };

/**
 * @param {string | URL | Iterable<File> | Record<string, Bytes | string>} folder Files may be those of a folder that a visitor picked.
 * @param {DownloadOptions} options
 * @returns {Place}
 */
export function placeOfFolder(folder, options) {
  if (typeof folder === "string" || folder instanceof URL) return placeOf(folder, options, false);
  if (Object(folder) !== folder) throw invalid(`expected a name, a URL or files, not ${folder}`);
  const named = (/** @type {File} */ file) => [
    file.webkitRelativePath?.replace(/^[^/]*\//, "") || file.name,
    file,
  ];
  return {
    locate: inMemory(
      Symbol.iterator in folder
        ? Object.fromEntries(Array.from(/** @type {Iterable<File>} */ (folder), named))
        : folder,
    ),
    path: "",
  };
}
