import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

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
