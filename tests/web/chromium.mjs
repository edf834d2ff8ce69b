// Opens examples/web in headless Chromium, and compares what it shows with `wgk run`.
// Usage: node chromium.mjs BUILD_FOLDER [SCREENSHOT.png]
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, delimiter, extname, join } from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";

import { calls } from "../../examples/web/calls.mjs";
import { run, runJson, temporaryFolder } from "./support.mjs";

const [build, screenshot] = process.argv.slice(2);
const wgk = join(build, "wgk");
const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert(executablePath, "chromium is not on the PATH");

async function serve(folder) {
  const types = { ".html": "text/html", ".mjs": "text/javascript" };
  const server = createServer(({ url }, response) => {
    const file = join(folder, new URL(url, "http://localhost").pathname);
    readFile(file).then(
      (body) => response.setHeader("content-type", types[extname(file)] ?? "text/plain").end(body),
      () => response.writeHead(404).end(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

test("the example page shows each call's result", async (context) => {
  const site = temporaryFolder();
  cpSync(new URL("../../examples/web", import.meta.url), site, {
    recursive: true,
    filter: (source) => basename(source) !== "plans",
  });
  const server = await serve(site);
  context.after(() => server.close());
  const browser = await chromium.launch({
    executablePath,
    args: ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"],
  });
  context.after(() => browser.close());
  const page = await browser.newPage();
  const load = async () => {
    await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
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
