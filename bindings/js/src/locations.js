// From the ways in which users name a model to its folder, and its path in that.
import { env } from "./device.js";
import { invalid } from "./error.js";
import { platform, sourceOf } from "./platform.js";

/** @import { Downloads } from "./download.js" */
/** @import { Locate } from "./platform.js" */
/**
 * @typedef {Blob | ArrayBufferLike | ArrayBufferView} Bytes
 * @typedef {{ locate: Locate, path: string }} Place
 */

/** ORG/NAME[@REVISION][:PATH] */
export const hubName = /^(\w[\w.-]*\/\w[\w.-]*)(?:@([^:]+))?(?::(.*))?$/;

/** @param {string} path */
const encodePath = (path) => path.split("/").map(encodeURIComponent).join("/");

/** @param {string} part A lone % stays as it is. */
const decodePart = (part) =>
  new URLSearchParams(`=${part.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? "";

/**
 * @param {string} repository "ORG/NAME", or "kernels/ORG/NAME".
 * @param {string} revision
 * @param {Downloads} downloads
 * @returns {Locate}
 */
export function onHub(repository, revision, downloads) {
  const base = `${env.hub.replace(/\/$/, "")}/${repository}/resolve/${encodeURIComponent(revision)}/`;
  const headers = downloads.options.token
    ? { authorization: `Bearer ${downloads.options.token}` }
    : undefined;
  return (name) => downloads.locate(base + encodePath(name), headers);
}

/**
 * @param {Record<string, Bytes | string>} files
 * @returns {Locate}
 */
function inMemory(files) {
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
 * @param {Downloads} downloads
 * @param {boolean} isFile Then a Hub name needs its path.
 * @returns {Place}
 */
function placeOf(location, downloads, isFile) {
  const [, repository, revision = "main", inner] = hubName.exec(String(location)) ?? [];
  const local = platform.disk?.(location);
  if (repository && (inner || !isFile) && !local?.exists)
    return { locate: onHub(repository, revision, downloads), path: inner ?? "" };
  if (local) return local;
  const url =
    URL.canParse(location, globalThis.location?.href) &&
    new URL(location, globalThis.location?.href);
  if (!url) throw invalid(`"${location}" is no URL`);
  const isWeb = url.protocol.startsWith("http");
  const parts = isWeb ? url.pathname.split("/").map(decodePart) : [""];
  const last = parts.pop() || (isFile ? "model.onnx" : "");
  const folder = parts
    .filter(Boolean)
    .map((part) => `${part}/`)
    .join("");
  const path = folder + last;
  /** @param {string} name */
  const urlOf = (name) =>
    name.startsWith(folder)
      ? new URL(`./${encodePath(name.slice(folder.length))}`, url)
      : new URL(`/${encodePath(name)}`, url);
  return {
    path,
    locate: async (name) =>
      name === path
        ? downloads.locate(url.href)
        : isWeb
          ? downloads.locate(urlOf(name).href)
          : null,
  };
}

/**
 * @param {string | URL | Bytes} file
 * @param {Downloads} downloads
 * @returns {Place}
 */
export const placeOfFile = (file, downloads) =>
  typeof file === "string" || file instanceof URL
    ? placeOf(file, downloads, true)
    : { locate: inMemory({ "model.onnx": file }), path: "model.onnx" };

/**
 * @param {string | URL | Iterable<File> | Record<string, Bytes | string>} folder Files may be those of a folder that a visitor picked.
 * @param {Downloads} downloads
 * @returns {Place}
 */
export function placeOfFolder(folder, downloads) {
  if (typeof folder === "string" || folder instanceof URL) return placeOf(folder, downloads, false);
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
