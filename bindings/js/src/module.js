// Loads the WebAssembly module, and runs its requests. Nothing in it blocks: a request stops at
// what it must wait for, and is resumed from here.
import { causeOf, errorCodes, WgkError } from "./error.js";
import { add, get, release, retain } from "./objects.js";
import { platform } from "./platform.js";

/** @type {any} */
let wasm;
/** @type {Promise<void> | undefined} */
let loading;
/** @type {WgkError | undefined} */
let crash;
/** @type {(() => void)[]} */
const waiting = [];

/** @returns {ArrayBuffer} */
export const memory = () => wasm.memory.buffer;
/** @type {(at: number, size: number) => Uint8Array<ArrayBuffer>} */
export const bytesAt = (at, size) => new Uint8Array(memory(), at, size);

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
/** @type {(at: number, size: number) => string} */
export const textAt = (at, size) => decoder.decode(bytesAt(at, size));

/** @param {string} text */
function send(text) {
  const bytes = encoder.encode(text);
  bytesAt(wasm.room(bytes.length), bytes.length).set(bytes);
}

export function wake() {
  for (const resume of waiting.splice(0)) resume();
}

/**
 * Completes one of the module's signals, with the failure of `work` if it has one.
 * @param {number} signal
 * @param {Promise<unknown>} work
 * @param {WgkError["code"]} code For a failure that has none.
 */
export function completeAfter(signal, work, code) {
  /** @type {(number: number, message: string) => void} */
  const complete = (number, message) => {
    if (crash) return;
    if (message) send(message);
    wasm.complete(signal, number);
    wake();
  };
  work.then(
    () => complete(-1, ""),
    (error) =>
      complete(
        errorCodes.indexOf(error instanceof WgkError ? error.code : code),
        causeOf(error) || code,
      ),
  );
}

/** @type {Record<string, (...numbers: number[]) => unknown>} */
const host = {
  retain,
  release,
  copy_in: (array, offset, at, size) =>
    bytesAt(at, size).set(get(array).subarray(offset, offset + size)),
  copy_out: (array, offset, at, size) => get(array).set(bytesAt(at, size), offset),
  new_array(size) {
    try {
      return add(new Uint8Array(size));
    } catch {
      return 0;
    }
  },
  // Later, so that the listener's exceptions do not pass through the module.
  notify: (listener, done, total) => queueMicrotask(get(listener).bind(null, done, total)),
};

/** @type {typeof host} What the C++ library imports. It has no files and no environment. */
const system = {
  random_get: (at, size) => void crypto.getRandomValues(bytesAt(at, size)),
  environ_sizes_get(count, size) {
    for (const at of [count, size]) bytesAt(at, 4).fill(0);
  },
  environ_get() {},
  emscripten_notify_memory_growth() {},
};

/** @type {Record<string, typeof host>} */
export const imports = { host, env: system, wasi_snapshot_preview1: system };

async function load() {
  const url = new URL("../wgk.wasm", import.meta.url);
  try {
    const module = await WebAssembly.compile(await platform.module(url));
    for (const { name } of WebAssembly.Module.imports(module)) {
      system[name] ??= () => {
        throw new Error(`it called ${name}`);
      };
    }
    wasm = (await WebAssembly.instantiate(module, imports)).exports;
  } catch (error) {
    loading = undefined;
    throw new WgkError(
      "network",
      `cannot load ${url}: ${causeOf(error)}. Serve that file as it is in the package`,
    );
  }
  wasm._initialize();
}

/** Marks an object that a request passes by reference. */
export class Lent {
  /**
   * @param {unknown} object
   * @param {() => void} [dispose] Runs when the module has no more use for it.
   */
  constructor(object, dispose) {
    this.object = object;
    this.dispose = dispose;
  }
}

/**
 * @template T
 * @param {() => T} call
 */
function enter(call) {
  if (crash) throw crash;
  try {
    return call();
  } catch (error) {
    throw (crash = new WgkError(
      "unsupported",
      `wgk's module has stopped (${causeOf(error)}); reload the page or start again`,
    ));
  }
}

/** A request that has begun. */
class Request {
  /** @type {number[]} */
  #lent = [];
  #task = 0;

  /** @param {object} request */
  start(request) {
    const text = JSON.stringify(request, (_, value) => {
      if (value instanceof Lent)
        return this.#lent[this.#lent.push(add(value.object, value.dispose)) - 1];
      if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)))
        return { $number: String(value) };
      return ArrayBuffer.isView(value) ? Array.from(/** @type {any} */ (value)) : value;
    });
    this.#task = enter(() => (send(text), wasm.start()));
  }

  /** @returns {{ value: any } | undefined} */
  advance() {
    const at = enter(() => wasm.advance(this.#task));
    if (!at) return undefined;
    const reply = JSON.parse(textAt(at, new Uint8Array(memory(), at).indexOf(0)));
    if ("code" in reply) throw new WgkError(errorCodes[reply.code], reply.message);
    return reply;
  }

  end() {
    if (this.#task && !crash) enter(() => wasm.end(this.#task));
    this.#lent.forEach(release);
  }
}

/**
 * @param {object} fields The request, with its `verb`.
 * @param {(AbortSignal | undefined)[]} signals Any of them abandons it.
 */
export async function ask(fields, ...signals) {
  if (!wasm) await (loading ??= load());
  const request = new Request();
  const check = () => signals.forEach((signal) => signal?.throwIfAborted());
  const onAbort = () => wake();
  signals.forEach((signal) => signal?.addEventListener("abort", onAbort));
  try {
    check();
    request.start(fields);
    for (;;) {
      const reply = request.advance();
      if (reply) return reply.value;
      await new Promise((resume) => waiting.push(() => resume(null)));
      check();
    }
  } finally {
    signals.forEach((signal) => signal?.removeEventListener("abort", onAbort));
    request.end();
  }
}

/**
 * For a request that never waits.
 * @param {object} fields
 */
export function askNow(fields) {
  const request = new Request();
  try {
    request.start(fields);
    return request.advance()?.value;
  } finally {
    request.end();
  }
}
