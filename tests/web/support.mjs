import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** The native command, as `./check` builds it. */
export const wgk = new URL("../../build/release/wgk", import.meta.url).pathname;

/** What a program prints. If it fails, its messages are the error. */
export function run(program, ...words) {
  const { status, stdout, stderr, error } = spawnSync(program, words, {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status !== 0) throw error ?? new Error(`${program} ${words.join(" ")}:\n${stderr}`);
  return stdout;
}

export const runJson = (program, ...words) => JSON.parse(run(program, ...words, "--json"));

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "wgk-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}

export function writeFolder(files, folder = temporaryFolder()) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}

/** Within a share of the largest wanted value. */
export function assertClose(got, wanted, share = 1e-4) {
  assert.equal(got.length, wanted.length);
  const allowed = share * wanted.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const at = wanted.findIndex((value, i) => !(Math.abs(value - got[i]) <= allowed));
  assert(at < 0, `element ${at} is ${got[at]}, not ${wanted[at]}`);
}

export async function collect(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}
