// What Node does in other ways. node.js replaces these.
import { WgkError } from "./error.js";

/**
 * @typedef {object} Source Bytes that are read a piece at a time.
 * @property {number} size
 * @property {(start: number, end: number) => Promise<Uint8Array>} read
 * @property {() => unknown} [close]
 *
 * @typedef {{ open: () => Promise<Source>, leave?: () => unknown }} Entry A file that exists.
 * @typedef {(name: string, within?: string) => Promise<Entry | null>} Locate
 *
 * @typedef {Entry & { version: string }} Stored
 * @typedef {object} Store Downloads, by URL.
 * @property {(url: string) => Promise<Stored | null>} find
 * @property {(version: string) => string} shorten
 * @property {(url: string, version: string, body: ReadableStream<Uint8Array>) => Promise<unknown>} put
 */

/**
 * @param {Blob} blob
 * @returns {Source}
 */
export const sourceOf = (blob) => ({
  size: blob.size,
  read: async (start, end) => new Uint8Array(await blob.slice(start, end).arrayBuffer()),
});

const versionHeader = "x-wgk-version";

export const platform = {
  /** @type {() => Promise<GPU>} */
  gpu: async () => {
    if (globalThis.navigator?.gpu) return navigator.gpu;
    throw new WgkError(
      "no_adapter",
      "there is no WebGPU here: use a current Chrome, Edge, Firefox or Safari, and serve the page over HTTPS or from localhost",
    );
  },

  /** The graphics API under WebGPU, where it is known. */
  backend: "",

  /** @type {(url: URL) => Promise<BufferSource>} */
  module: async (url) => {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.arrayBuffer();
  },

  /** @type {((location: string | URL) => { path: string, exists: boolean, locate: Locate } | null) | null} */
  disk: null,

  /** @type {() => Promise<Store | null>} */
  store: async () => {
    // A sandboxed frame, or a private window, may have none.
    const cache = await Promise.resolve()
      .then(() => caches.open("wgk-v1"))
      .catch(() => null);
    return (
      cache && {
        shorten: (version) => version,
        find: async (url) => {
          const kept = await cache.match(url);
          return kept
            ? {
                version: kept.headers.get(versionHeader) ?? "",
                open: async () => sourceOf(await kept.blob()),
              }
            : null;
        },
        put: async (url, version, body) => {
          await cache.delete(url);
          await cache.put(url, new Response(body, { headers: { [versionHeader]: version } }));
        },
      }
    );
  },
};
