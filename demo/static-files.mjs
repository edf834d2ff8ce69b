import { createReadStream, statSync } from "node:fs";
import { extname, join } from "node:path";
import { pipeline } from "node:stream";

/** @type {Record<string, string>} */
const types = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};

/** @type {(folder: string) => import("node:http").RequestListener} */
export const staticFiles = (folder) => (request, response) => {
  try {
    // Parsing takes out every "..", and nothing is decoded that could bring one back.
    const { pathname } = new URL(request.url ?? "/", "http://localhost");
    const file = join(folder, pathname.replace(/\/$/, "/index.html"));
    const facts = statSync(file);
    if (!facts.isFile()) throw new Error("not a file");
    response.writeHead(200, {
      "content-type": types[extname(file)] ?? "text/plain",
      "content-length": facts.size,
    });
    pipeline(createReadStream(file), response, () => {});
  } catch {
    response.writeHead(404).end();
  }
};
