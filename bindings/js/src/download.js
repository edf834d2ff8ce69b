import { causeOf, WgkError } from "./error.js";
import { platform, sourceOf } from "./platform.js";

/** @import { Source, Store, Stored } from "./platform.js" */
/**
 * @typedef {object} Progress
 * @property {"download" | "upload"} phase From the network, or to the GPU.
 * @property {string} file Its URL, in a download.
 * @property {number} loaded Bytes.
 * @property {number} total 0 if it is not known.
 *
 * @typedef {object} DownloadOptions
 * @property {(progress: Progress) => void} [onProgress]
 * @property {AbortSignal} [signal]
 * @property {boolean} [cache] `false` holds downloads in memory, and stores nothing.
 * @property {string} [token] For Hub names alone.
 */

export const downloadOptions = ["onProgress", "signal", "cache", "token"];

/** @type {(url: string, cause: string) => WgkError} */
const failed = (url, cause) => new WgkError("network", `cannot download ${url}: ${cause}`);
const tryAgain =
  "Check the connection, and that the server allows this origin (CORS), then try again";

/** @type {(response: Response, store?: Store | null) => string} Empty if the server tells none. */
function versionOf({ headers }, store) {
  const stamp = headers.get("etag") || headers.get("last-modified");
  return stamp && store ? store.shorten(`${stamp} ${headers.get("content-length") ?? ""}`) : "";
}

/** @type {(url: string, response: Response, version: string, store: Store | null, options: DownloadOptions) => Promise<Source>} */
async function receive(url, response, version, store, { onProgress, signal }) {
  const header = (/** @type {string} */ name) => response.headers.get(name);
  const total = header("content-encoding") ? 0 : Number(header("content-length"));
  let loaded = 0;
  const reader = (response.body ?? new Blob([]).stream()).getReader();
  /** @type {unknown} A store's own errors do not tell whether it or the stream has failed. */
  let cause;
  const body = new ReadableStream({
    async pull(stream) {
      try {
        const { value } = await reader.read().catch((error) => {
          throw failed(url, `${causeOf(error)}. ${tryAgain}`);
        });
        if (!value) return stream.close();
        onProgress?.({ phase: "download", file: url, loaded: (loaded += value.length), total });
        stream.enqueue(value);
      } catch (error) {
        throw (cause = error);
      }
    },
    cancel: () => reader.cancel(),
  });
  try {
    if (!store) return sourceOf(await new Response(body).blob());
    await store.put(url, version, body);
    const stored = await store.find(url);
    if (stored?.version !== version) throw new Error("it was evicted");
    return await stored.open();
  } catch (error) {
    signal?.throwIfAborted();
    const advice = store ? "free some storage, or pass cache: false" : "use the cache";
    throw (
      cause ??
      new WgkError("limit_exceeded", `there is no room for ${url} (${causeOf(error)}); ${advice}`)
    );
  }
}

/**
 * The downloads of one model. A stored file is used if the server still has its version. If the
 * server cannot say, all the files must be those that last loaded together.
 */
export class Downloads {
  /** @type {Record<string, string | null>} By URL, each file's version, or null for none. */
  #used = {};
  /** @type {string | undefined} Where the last whole load's versions are stored. */
  #key;
  /** @type {WgkError | undefined} */
  #outage;
  #name;

  /**
   * @param {unknown} model
   * @param {DownloadOptions} options
   */
  constructor(model, options) {
    this.#name = model instanceof URL || typeof model === "string" ? String(model) : "";
    this.options = options;
  }

  /**
   * @param {string} url
   * @param {Record<string, string>} [headers]
   */
  async locate(url, headers) {
    const store =
      this.options.cache !== false && url.startsWith("http") ? await platform.store() : null;
    if (store) this.#key ??= `https://wgk.invalid/${encodeURIComponent(`${url} ${this.#name}`)}`;
    const kept = (await store?.find(url)) ?? null;
    const answer = await this.#ask(url, headers, store, kept);
    if (answer instanceof WgkError) this.#outage = answer;
    const loaded = this.#outage && store ? await this.#lastLoaded(store) : {};
    const entry = !(answer instanceof WgkError) ? answer : loaded[url] === null ? null : kept;
    if (url.startsWith("http")) this.#used[url] = entry?.version ?? null;
    if (
      this.#outage &&
      Object.entries(this.#used).some(([file, version]) => loaded[file] !== version)
    ) {
      entry?.leave?.();
      throw this.#outage;
    }
    return entry;
  }

  /** Call it when the model has loaded. */
  async record() {
    if (!this.#key) return;
    const body = new Blob([JSON.stringify(this.#used)]).stream();
    // Without the record, the model only cannot load offline.
    await (await platform.store())?.put(this.#key, "", body).catch(() => {});
  }

  /** @type {(store: Store) => Promise<Record<string, string | null>>} */
  async #lastLoaded(store) {
    const source = await (await store.find(this.#key ?? ""))?.open();
    if (!source) return {};
    const bytes = await source.read(0, source.size).finally(source.close);
    return JSON.parse(new TextDecoder().decode(bytes));
  }

  /**
   * Gives an error, and does not throw it, if the server is out of order.
   * @param {string} url
   * @param {Record<string, string> | undefined} headers
   * @param {Store | null} store
   * @param {Stored | null} kept
   * @returns {Promise<Stored | WgkError | null>}
   */
  async #ask(url, headers, store, kept) {
    const { signal } = this.options;
    const request = { signal, headers, cache: /** @type {const} */ ("no-store") };
    // A GET that is cancelled at once has still cost megabytes.
    const head = kept && (await fetch(url, { ...request, method: "HEAD" }).catch(() => null));
    if (head?.ok && versionOf(head, store) === kept?.version) return kept;
    const response = await fetch(url, request).catch((error) => {
      signal?.throwIfAborted();
      return failed(url, `${causeOf(error)}. ${tryAgain}`);
    });
    if (response instanceof WgkError) return response;
    const { ok, status } = response;
    const leave = () => response.body?.cancel().catch(() => {});
    // A development server answers for a missing file with its index page.
    const isFile = ok && !response.headers.get("content-type")?.startsWith("text/html");
    const version = versionOf(response, store) || String(Math.random());
    if (isFile && version !== kept?.version)
      return { version, leave, open: () => receive(url, response, version, store, this.options) };
    leave();
    if (ok || status === 404) return isFile ? kept : null;
    if (status >= 500 || status === 429) return failed(url, `HTTP ${status}. Try again later`);
    throw failed(url, `HTTP ${status}. Check the name, or pass a token that has access`);
  }
}
