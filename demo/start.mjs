// Builds the package if need be, assembles build/demo, and serves it.
// Usage: npm run demo [-- PORT]
import { spawnSync } from "node:child_process";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";

import { assemble } from "./assemble.mjs";
import { staticFiles } from "./static-files.mjs";

/** @param {string} path */
const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

// The port is fixed because the browser caches models by origin.
const port = Number(process.argv[2] ?? 8080);

const { status, error } = spawnSync(inCheckout("bindings/js/build"), { stdio: "inherit" });
if (error) throw error;
if (status !== 0) process.exit(1);
const folder = inCheckout("build/demo");
assemble(folder);

const server = createServer(staticFiles(folder));
server.on("error", ({ message }) => {
  console.error(`${message}. Name another port, as in: npm run demo -- 8081`);
  process.exitCode = 1;
});
server.listen(port, "127.0.0.1", () => {
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`Serving build/demo at http://127.0.0.1:${address.port}/`);
});
