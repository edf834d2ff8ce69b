// From a conversation to token ids and back, by a model's own tokenizer and chat template.
import { Template } from "@huggingface/jinja";

import { readTokenizer } from "./model-files.js";

/** @typedef {{ role: string, content: string }} Message */
/** @typedef {Awaited<ReturnType<typeof readChatFormat>>} ChatFormat */

/** A noncharacter. The prompt is tokenized in pieces that end at it. */
const cut = "\ufdd0";

/**
 * @param {import("./model-files.js").ModelFiles} files
 * @param {AbortSignal} signal
 */
export async function readChatFormat(files, signal) {
  const { tokenizer, settings } = await readTokenizer(files, signal);
  const stated = Array.isArray(settings.chat_template)
    ? settings.chat_template.find((/** @type {any} */ it) => it.name === "default")?.template
    : settings.chat_template;
  const source = stated ?? (await files.text("chat_template.jinja", signal));
  if (!source)
    throw new Error(
      `There is no chat template in ${files.title}. Choose an instruction-tuned model.`,
    );
  const template = new Template(source);
  const tokenNames = Object.fromEntries(
    Object.entries(settings)
      .filter(([key]) => key.endsWith("_token"))
      .map(([key, value]) => [key, value?.content ?? value]),
  );
  const controls = [...tokenizer.get_added_tokens_decoder().values()].filter((it) => it.special);
  const end = tokenizer.token_to_id(tokenNames.eos_token);

  /** @param {string} text A control token that it spells stays text, once cut in two. */
  const cutControls = (text) =>
    controls.reduce(
      (rest, { content }) => rest.split(content).join(content[0] + cut + content.slice(1)),
      text,
    );

  return {
    endTokens: end === undefined ? [] : [end],

    /** @param {Message[]} messages */
    encode: (messages) =>
      template
        .render({
          ...tokenNames,
          messages: messages.map(({ role, content }) => ({ role, content: cutControls(content) })),
          add_generation_prompt: true,
        })
        .split(cut)
        .flatMap((piece) => tokenizer.encode(piece, { add_special_tokens: false }).ids),

    /** @param {number[]} tokens A character that they have only begun is left out. */
    decode: (tokens) =>
      tokenizer
        .decode(tokens, { skip_special_tokens: true, clean_up_tokenization_spaces: false })
        .replace(/\ufffd+$/, ""),
  };
}
