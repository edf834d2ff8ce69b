import { causeOf, WgkError } from "./error.js";
import { bytesAt, completeAfter, imports, textAt } from "./module.js";
import { get } from "./objects.js";

/** @import { Entry, Locate, Source } from "./platform.js" */
/** @typedef {{ source: Source, start: number, bytes: Uint8Array, isUsed: boolean }} Chunk */

// Headers are read in small steps, and weights in long runs.
const smallRead = 1 << 16;
const largeRead = 1 << 23;

const notAtHand = -1;

/**
 * The files of one model. The module asks as if they were at hand, and asks again when what it
 * missed has been fetched. Only the chunks that its last attempt used are kept.
 */
export class Folder {
  /** @type {Map<string, Entry | null>} */
  #entries = new Map();
  /** @type {Map<string, Source>} */
  #sources = new Map();
  /** @type {Map<string, string>} By file, the folder that it may not leave. */
  confined = new Map();
  /** @type {Chunk[]} */
  #chunks = [];
  /** @type {Map<string, () => Promise<unknown>>} */
  #wanted = new Map();
  /** @type {Promise<unknown> | undefined} */
  #fetching;
  #locate;

  /** @param {Locate} locate */
  constructor(locate) {
    this.#locate = locate;
  }

  /** @param {string} name */
  async #entry(name) {
    if (!this.#entries.has(name))
      this.#entries.set(name, await this.#locate(name, this.confined.get(name)));
    return this.#entries.get(name);
  }

  /** @param {string} name */
  async #open(name) {
    const source = this.#sources.get(name) ?? (await (await this.#entry(name))?.open());
    if (!source)
      throw new WgkError(
        "invalid_file",
        `there is no file ${name}; check the name, or pass it in externalData if it holds weights`,
      );
    this.#sources.set(name, source);
    return source;
  }

  /** @param {string} name */
  async text(name) {
    const source = await this.#open(name);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(await source.read(0, source.size));
  }

  /**
   * @param {string} key One attempt may miss the same thing many times.
   * @param {() => Promise<unknown>} job
   */
  #want(key, job) {
    this.#wanted.set(key, job);
    return notAtHand;
  }

  /** @param {string} name */
  has(name) {
    return this.#entries.has(name)
      ? Number(this.#entries.get(name) !== null)
      : this.#want(`has ${name}`, () => this.#entry(name));
  }

  /** @param {string} name */
  size(name) {
    return this.#sources.get(name)?.size ?? this.#want(`open ${name}`, () => this.#open(name));
  }

  /**
   * @param {string} name
   * @param {number} start
   * @param {Uint8Array} into
   */
  read(name, start, into) {
    const source = /** @type {Source} */ (this.#sources.get(name));
    const end = start + into.length;
    const chunk = this.#chunks.findLast(
      (it) => it.source === source && it.start <= start && end <= it.start + it.bytes.length,
    );
    if (chunk) {
      chunk.isUsed = true;
      into.set(chunk.bytes.subarray(start - chunk.start, end - chunk.start));
      return 0;
    }
    const ahead = this.#wanted.size > 0 ? 0 : into.length > smallRead ? largeRead : smallRead;
    const last = Math.max(end, Math.min(start + ahead, source.size));
    return this.#want(`${start} ${last} ${name}`, async () => {
      try {
        const bytes = await source.read(start, last);
        if (bytes.length < last - start) throw new Error("it is cut short");
        this.#chunks.push({ source, start, bytes, isUsed: false });
      } catch (error) {
        throw new WgkError(
          "invalid_file",
          `${name} cannot be read, or has changed since it was opened: ${causeOf(error)}`,
        );
      }
    });
  }

  /** Fetches what is wanted, once the module's attempt has ended. */
  fetch() {
    return (this.#fetching ??= Promise.resolve().then(() => {
      this.#fetching = undefined;
      this.#chunks = this.#chunks.filter((chunk) => chunk.isUsed);
      for (const chunk of this.#chunks) chunk.isUsed = false;
      const jobs = [...this.#wanted.values()];
      this.#wanted.clear();
      return Promise.all(jobs.map((job) => job()));
    }));
  }

  /** Drops what was only for the request that has ended. */
  settle() {
    this.#chunks = [];
    for (const entry of this.#entries.values()) entry?.leave?.();
  }

  async close() {
    this.settle();
    await Promise.all(Array.from(this.#sources.values(), (source) => source.close?.()));
  }
}

imports.files = {
  has: (folder, name, length) => get(folder).has(textAt(name, length)),
  size: (folder, name, length) => get(folder).size(textAt(name, length)),
  read: (folder, name, length, start, at, size) =>
    get(folder).read(textAt(name, length), start, bytesAt(at, size)),
  confine: (folder, name, length, part) =>
    get(folder).confined.set(textAt(name, length), textAt(name, part)),
  when_fetched: (folder, signal) => completeAfter(signal, get(folder).fetch(), "invalid_file"),
};
