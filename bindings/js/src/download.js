import { causeOf, WgkError } from "./error.js";
import { platform, sourceOf } from "./platform.js";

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

/** The version that records a 404, so that a model which loaded once loads offline. */
const absent = "absent";

/** @type {(url: string, cause: string) => WgkError} */
const failed = (url, cause) => new WgkError("network", `cannot download ${url}: ${cause}`);
const tryAgain =
  "Check the connection, and that the server allows this origin (CORS), then try again";

/** @param {Response} response */
function versionOf({ headers }) {
  const stamp = headers.get("etag") || headers.get("last-modified");
  return stamp ? `${stamp} ${headers.get("content-length") ?? ""}` : "";
}

/**
 * A stored copy is used if the server still has that version, or cannot be reached.
 * @param {string} url
 * @param {DownloadOptions} options
 * @param {Record<string, string>} [headers]
 * @returns {Promise<import("./platform.js").Entry | null>}
 */
export async function locateUrl(url, { onProgress, signal, cache = true }, headers) {
  const store = cache && url.startsWith("http") ? await platform.store() : null;
  const kept = await store?.find(url);
  /** @type {Response} */
  let response;
  try {
    const request = { signal, headers, cache: /** @type {const} */ ("no-store") };
    // A GET that is cancelled at once has still cost megabytes.
    if (kept?.version && kept.version !== absent) {
      const head = await fetch(url, { ...request, method: "HEAD" }).catch(() => null);
      if (head?.ok && versionOf(head) === kept.version) return kept;
    }
    response = await fetch(url, request);
  } catch (error) {
    signal?.throwIfAborted();
    if (kept) return kept.version === absent ? null : kept;
    throw failed(url, `${causeOf(error)}. ${tryAgain}`);
  }
  const header = (/** @type {string} */ name) => response.headers.get(name) ?? "";
  const leave = () => response.body?.cancel().catch(() => {});
  // A development server answers for a missing file with its index page.
  if (response.status === 404 || (response.ok && header("content-type").startsWith("text/html"))) {
    leave();
    await store?.put(url, absent, new Blob([]).stream()).catch(() => {});
    return null;
  }
  if (!response.ok) {
    leave();
    if (kept && (response.status >= 500 || response.status === 429))
      return kept.version === absent ? null : kept;
    const isDenied = [401, 403].includes(response.status);
    throw failed(
      url,
      `HTTP ${response.status}. ${isDenied ? "Check the name, or pass a token that has access" : "Try again later"}`,
    );
  }
  const version = versionOf(response);
  if (version && kept?.version === version) {
    leave();
    return kept;
  }

  async function open() {
    const total = header("content-encoding") ? 0 : Number(header("content-length"));
    let loaded = 0;
    const body = (response.body ?? new Blob([]).stream()).pipeThrough(
      new TransformStream({
        transform(piece, stream) {
          stream.enqueue(piece);
          onProgress?.({ phase: "download", file: url, loaded: (loaded += piece.length), total });
        },
      }),
    );
    try {
      if (!store) return sourceOf(await new Response(body).blob());
      await store.put(url, version, body);
    } catch (error) {
      signal?.throwIfAborted();
      const { name, code } = /** @type {any} */ (error);
      if (name !== "QuotaExceededError" && !["ENOSPC", "EROFS", "EACCES"].includes(code))
        throw failed(url, `${causeOf(error)}. ${tryAgain}`);
    }
    const stored = await store?.find(url);
    if (stored?.version === version) return stored.open();
    throw new WgkError(
      "limit_exceeded",
      `the cache has no room for ${url}; free some storage, or pass cache: false`,
    );
  }
  return { open, leave };
}
