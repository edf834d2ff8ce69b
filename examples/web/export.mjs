// Exports one call of each operator into plans/, for index.html.
// Usage: node export.mjs [WGK_PROGRAM]
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { wordsFor } from "./calls.mjs";

const path = (name) => fileURLToPath(new URL(name, import.meta.url));
const wgk = (...words) => execFileSync(process.argv[2] ?? path("../../wgk"), words);

mkdirSync(path("plans"), { recursive: true });
// An empty description is of the least that WebGPU guarantees, so the plans run in any browser.
const device = path("plans/device.json");
writeFileSync(device, "{}\n");

const operators = JSON.parse(wgk("list", "--json"));
for (const operator of operators) {
  const folder = path(`plans/${operator.name}`);
  wgk("export", operator.name, ...wordsFor(operator), "--device", device, "-o", folder);
}
writeFileSync(path("plans/operators.json"), JSON.stringify(operators.map(({ name }) => name)));
