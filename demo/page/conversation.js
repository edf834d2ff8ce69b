import { LanguageModel, WgkError } from "wgk";

import { readChatFormat } from "./chat-format.js";

/** @import { ChatFormat, Message } from "./chat-format.js" */

// The cache grows with this, and a phone has little memory.
const longestContext = 2048;
// Small models repeat themselves if they always take the likeliest token.
const sampling = { temperature: 0.3, topP: 0.9, repetitionPenalty: 1.1 };

export class Conversation {
  /** @type {Message[]} */
  turns = [];
  #model;
  #format;

  /**
   * @param {LanguageModel} model
   * @param {ChatFormat} format
   */
  constructor(model, format) {
    this.#model = model;
    this.#format = format;
  }

  /**
   * @param {import("./model-files.js").ModelFiles} files
   * @param {import("./model-choice.js").Loading} loading
   */
  static async open(files, loading) {
    const format = await readChatFormat(files, loading.signal);
    const config = JSON.parse((await files.text("config.json", loading.signal)) ?? "{}");
    const context = Math.min(config.max_position_embeddings ?? Infinity, longestContext);
    return new Conversation(
      await LanguageModel.create(files.source, { ...loading, context }),
      format,
    );
  }

  /**
   * Yields the reply so far after each token. One that is stopped is remembered as far as it got.
   * @param {string} content
   * @param {AbortSignal} signal
   * @param {(note: string) => void} onNote
   */
  async *reply(content, signal, onNote) {
    const question = { role: "user", content };
    const { length } = this.#format.encode([question]);
    if (length >= this.#model.context)
      throw new Error(`That takes ${length} tokens, and the context has ${this.#model.context}.`);
    /** @type {number[]} */
    const tokens = [];
    let text = "";
    try {
      for await (const token of this.#continue(question, tokens, signal, onNote)) {
        tokens.push(token);
        yield (text = this.#format.decode(tokens));
      }
    } finally {
      if (tokens.length > 0) this.turns.push(question, { role: "assistant", content: text });
    }
  }

  /**
   * @param {Message} question
   * @param {number[]} reply The caller adds each token to it.
   * @param {AbortSignal} signal
   * @param {(note: string) => void} onNote
   */
  async *#continue(question, reply, signal, onNote) {
    const model = this.#model;
    const stopTokens = [...model.stopTokens, ...this.#format.endTokens];
    const prompt = () => [...this.#format.encode([...this.turns, question]), ...reply];
    for (;;) {
      try {
        const seed = Math.floor(Math.random() * 2 ** 31);
        for await (const token of model.generate(prompt(), {
          ...sampling,
          seed,
          stopTokens,
          signal,
        }))
          if (!stopTokens.includes(token)) yield token;
        return;
      } catch (error) {
        if (!(error instanceof WgkError && error.code === "limit_exceeded")) throw error;
      }
      if (this.turns.length === 0) return onNote("The reply has filled the context.");
      // A quarter is freed, so that the next turn need not drop more.
      do this.turns.splice(0, 2);
      while (this.turns.length > 0 && prompt().length > model.context * 0.75);
      onNote("The oldest turns were dropped to make room.");
    }
  }

  release() {
    return this.#model.release();
  }
}
