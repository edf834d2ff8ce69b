// Exports the calls of calls.mjs into plans/, for index.html.
// Usage: node export.mjs [WGK_PROGRAM]
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { calls } from "./calls.mjs";

const path = (/** @type {string} */ name) => fileURLToPath(new URL(name, import.meta.url));
const wgk = process.argv[2] ?? path("../../wgk");

mkdirSync(path("plans"), { recursive: true });
// An empty description is of the least that WebGPU guarantees, so the plans run in any browser.
const device = path("plans/device.json");
writeFileSync(device, "{}\n");

for (const [operator, words] of Object.entries(calls)) {
  execFileSync(wgk, [
    "export",
    operator,
    ...words,
    "--device",
    device,
    "-o",
    path(`plans/${operator}`),
  ]);
}
