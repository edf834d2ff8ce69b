import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Ends the process with the status that ctest reports as skipped. */
export function skip(reason) {
  console.log(`skipped: ${reason}`);
  process.exit(77);
}

export async function importOrSkip(name) {
  try {
    return await import(name);
  } catch (error) {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    skip(`npm's ${name} is not installed; .ci/run web installs it`);
  }
}

/** What a program prints. If it fails, its messages are the error. */
export function run(program, ...words) {
  const { status, stdout, stderr, error } = spawnSync(program, words, { encoding: "utf8" });
  if (status !== 0) throw error ?? new Error(`${program} ${words.join(" ")}:\n${stderr}`);
  return stdout;
}

export const runJson = (program, ...words) => JSON.parse(run(program, ...words, "--json"));

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "wgk-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}
