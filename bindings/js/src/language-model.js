import { contextOf } from "./device.js";
import { downloadOptions, Downloads } from "./download.js";
import { checkOptions, invalid } from "./error.js";
import { Folder } from "./folder.js";
import { placeOfFolder } from "./locations.js";
import { Lent } from "./module.js";
import { receive } from "./tensor.js";

/** @import { Context } from "./device.js" */
/**
 * @typedef {Iterable<number | bigint>} Tokens
 *
 * @typedef {object} GenerateOptions What is left out comes from the model's generation_config.json.
 * @property {number} [maxTokens] Without it, a reply runs to a stop token.
 * @property {number} [temperature] 0 takes the likeliest token.
 * @property {number} [topK]
 * @property {number} [topP]
 * @property {number} [minP]
 * @property {number} [repetitionPenalty]
 * @property {number | bigint} [seed]
 * @property {Tokens} [stopTokens]
 * @property {AbortSignal} [signal] Makes the iterator throw its reason.
 */

/** @param {any} tokens */
function tokensOf(tokens) {
  if (typeof tokens === "string" || !tokens?.[Symbol.iterator])
    throw invalid("expected token ids; a tokenizer makes them of text");
  return Array.from(tokens, (token) => {
    if (typeof token === "bigint" || Number.isSafeInteger(token)) return token;
    throw invalid(`a token must be a whole number, not ${token}`);
  });
}

/** A decoder, from a Hugging Face folder or an ONNX export. It takes and gives token ids. */
export class LanguageModel {
  #context;
  #folder;
  #handle;
  /** @type {Set<number>} Each holds the weights, even if its iterator is never used again. */
  #generations = new Set();

  /**
   * @private
   * @param {Context} context
   * @param {Folder} folder
   * @param {{ handle: number, context: number, vocabulary: number, stopTokens: number[] }} model
   */
  constructor(context, folder, model) {
    this.#context = context;
    this.#folder = folder;
    this.#handle = model.handle;
    /** How many tokens a sequence may have. */
    this.context = model.context;
    this.vocabulary = model.vocabulary;
    this.stopTokens = model.stopTokens;
  }

  /**
   * @param {Parameters<typeof placeOfFolder>[0]} model A Hub name, a URL, files, or in Node a path.
   * @param {{ weights?: "int8" | "int4", context?: number, chunk?: number, device?: GPUDevice } & import("./download.js").DownloadOptions} [options]
   */
  static async create(model, options = {}) {
    checkOptions(options, ["weights", "context", "chunk", "device", ...downloadOptions]);
    const { weights, context: length, chunk, signal, onProgress } = options;
    const settings = { weights, context: length, chunk };
    const downloads = new Downloads(model, options);
    const { locate, path } = placeOfFolder(model, downloads);
    const context = await contextOf(options.device);
    const folder = new Folder(locate);
    const failure = new AbortController();
    let read;
    try {
      read = await context.askAside(
        {
          verb: "readDecoder",
          folder: new Lent(folder),
          path,
          options: settings,
        },
        signal,
      );
      /** @type {(loaded: number, total: number) => void} */
      const listener = (loaded, total) => {
        try {
          onProgress?.({ phase: "upload", file: "", loaded, total });
        } catch (error) {
          failure.abort(error);
        }
      };
      await context.ask(
        { verb: "loadDecoder", handle: read.handle, listener: new Lent(listener) },
        AbortSignal.any([failure.signal, ...(signal ? [signal] : [])]),
      );
      folder.settle();
      await downloads.record();
      return new LanguageModel(context, folder, read);
    } catch (error) {
      if (read) await context.release(read.handle);
      await folder.close();
      throw error;
    }
  }

  /**
   * [tokens, vocabulary], from an empty cache.
   * @param {Tokens} tokens
   */
  async logits(tokens) {
    return receive(
      this.#context,
      await this.#context.ask({ verb: "logits", handle: this.#handle, tokens: tokensOf(tokens) }),
    );
  }

  /**
   * @param {Tokens} prompt
   * @param {GenerateOptions} [options]
   */
  async *generate(prompt, options) {
    for await (const [, token] of this.generateBatch([prompt], options)) yield token;
  }

  /**
   * @param {Tokens[]} prompts
   * @param {GenerateOptions} [options]
   * @returns {AsyncGenerator<[row: number, token: number]>}
   */
  async *generateBatch(prompts, options = {}) {
    const { signal, stopTokens, ...numbers } = options;
    const context = this.#context;
    const handle = await context.ask(
      {
        verb: "generate",
        handle: this.#handle,
        prompts: prompts.map(tokensOf),
        options: { ...numbers, stopTokens: stopTokens && tokensOf(stopTokens) },
      },
      signal,
    );
    this.#generations.add(handle);
    try {
      const request = { verb: "nextToken", handle, model: this.#handle };
      // Abandoning work loses the cache, which only the wait for a prompt is worth.
      for (let next = await context.ask(request, signal); next; next = await context.ask(request)) {
        signal?.throwIfAborted();
        yield next;
      }
    } finally {
      this.#generations.delete(handle);
      await context.drop(handle);
      this.#folder.settle();
    }
  }

  async release() {
    for (const handle of this.#generations) this.#context.drop(handle);
    await this.#context.release(this.#handle);
    await this.#folder.close();
  }
}
