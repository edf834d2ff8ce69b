// A model's files, on the Hub or in a folder that the visitor picked.
import { Tokenizer } from "@huggingface/tokenizers";
import { env } from "wgk";

/**
 * @typedef {object} ModelFiles
 * @property {string} title
 * @property {string | Record<string, File>} source As wgk takes it.
 * @property {(name: string, signal: AbortSignal) => Promise<string | undefined>} text
 */

/** @type {(title: string) => ModelFiles} */
export function onHub(title) {
  const [, repository, revision = "main"] =
    /^(\w[\w.-]*\/\w[\w.-]*)(?:@([^:]+))?(?::.*)?$/.exec(title) ?? [];
  /** @type {ModelFiles["text"]} */
  async function text(name, signal) {
    if (!repository) throw new Error(`"${title}" is no Hub name, which has the form ORG/NAME.`);
    const url = `${env.hub}/${repository}/resolve/${encodeURIComponent(revision)}/${name}`;
    const response = await fetch(url, { signal }).catch((cause) => {
      throw new Error(`Cannot download ${url}. Check the connection, or pick a folder.`, { cause });
    });
    if (response.ok) return response.text();
    if (response.status === 404) return undefined;
    throw new Error(`Cannot download ${url}: HTTP ${response.status}. Check the model's name.`);
  }
  return { title, source: title, text };
}

/** @type {(picked: File[]) => ModelFiles} */
export function inFolder(picked) {
  const files = Object.fromEntries(
    picked.map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, ""), file]),
  );
  const [folder] = picked[0].webkitRelativePath.split("/");
  return {
    title: `the folder ${folder}`,
    source: files,
    text: async (name) => files[name]?.text(),
  };
}

/**
 * @param {ModelFiles} files
 * @param {AbortSignal} signal
 */
export async function readTokenizer(files, signal) {
  const [definition, settings = "{}"] = await Promise.all(
    ["tokenizer.json", "tokenizer_config.json"].map((name) => files.text(name, signal)),
  );
  if (!definition) throw new Error(`There is no tokenizer.json in ${files.title}.`);
  const parsed = JSON.parse(settings);
  return { tokenizer: new Tokenizer(JSON.parse(definition), parsed), settings: parsed };
}
