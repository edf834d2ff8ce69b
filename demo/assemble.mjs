import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/** What the page's import map names, by its folder under lib/. */
const libraries = {
  wgk: ["bindings/js", "src", "wgk.wasm"],
  tokenizers: ["node_modules/@huggingface/tokenizers", "dist/tokenizers.min.mjs"],
  jinja: ["node_modules/@huggingface/jinja", "dist/index.js"],
};

/**
 * Replaces `folder` with the page and all that it imports, for any static host.
 * @param {string} folder
 */
export function assemble(folder) {
  rmSync(folder, { recursive: true, force: true });
  cpSync(join(root, "demo/page"), folder, { recursive: true });
  for (const [name, [source, ...parts]] of Object.entries(libraries)) {
    for (const part of [...parts, "LICENSE"])
      cpSync(join(root, source, part), join(folder, "lib", name, part), { recursive: true });
  }
}
