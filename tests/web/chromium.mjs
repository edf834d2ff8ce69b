// Opens examples/web in headless Chromium, and compares what it shows with `wgk run`.
// Usage: node chromium.mjs BUILD_FOLDER [SCREENSHOT.png]
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";

import { staticFiles } from "../../demo/static-files.mjs";
import { calls } from "../../examples/web/calls.mjs";
import { launchChromium, serve } from "./browser.mjs";
import { run, runJson, temporaryFolder } from "./support.mjs";

const [build, screenshot] = process.argv.slice(2);
const wgk = join(build, "wgk");

test("the example page shows each call's result", async (context) => {
  const site = temporaryFolder();
  cpSync(new URL("../../examples/web", import.meta.url), site, {
    recursive: true,
    filter: (source) => basename(source) !== "plans",
  });
  const server = await serve(staticFiles(site));
  context.after(() => server.close());
  const browser = await launchChromium();
  context.after(() => browser.close());
  const page = await browser.newPage();
  const load = async () => {
    await page.goto(`${server.origin}/index.html`);
    return page.locator("[role=status][aria-busy=false]").textContent({ timeout: 300_000 });
  };

  assert.match(await load(), /is missing: run node examples\/web\/export.mjs/);
  run(process.execPath, join(site, "export.mjs"), wgk);
  assert.match(await load(), new RegExp(`^Ran ${Object.keys(calls).length} operators`));
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });

  const rows = await page.$$eval("tbody tr", (all) =>
    all.map((row) => Array.from(row.cells, (cell) => cell.textContent)),
  );
  const shown = new Map(rows.map(([op, name, text]) => [`${op} ${name}`, JSON.parse(text).flat()]));
  assert.deepEqual(shown.get("Softmax y").slice(0, 4), [0.032059, 0.087144, 0.23688, 0.64391]);
  for (const [operator, words] of Object.entries(calls)) {
    const { outputs } = runJson(wgk, "run", operator, ...words);
    for (const [name, { values }] of Object.entries(outputs)) {
      const got = shown.get(`${operator} ${name}`);
      const wanted = values.flat();
      const isNear = (value, i) => Math.abs(value - wanted[i]) <= 1e-4 * Math.abs(wanted[i]);
      assert(
        got?.length === wanted.length && got.every(isNear),
        `${operator} ${name} shows ${got}, not ${wanted}`,
      );
    }
  }
});
