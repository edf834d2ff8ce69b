// Runs each operator's variants on Dawn, through the npm package, and has case_files compare the
// outputs with the reference.
// Usage: node dawn.mjs BUILD_FOLDER [--every] [OP...]. Without a name, it runs every operator.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { parseArgs } from "node:util";

import { getKernel, inspect, requestDevice, Tensor } from "../../bindings/js/src/node.js";
import { loadPlan, play } from "../../examples/web/player.mjs";
import { run, runJson, temporaryFolder } from "./support.mjs";

const { values: options, positionals } = parseArgs({
  options: { every: { type: "boolean" } },
  allowPositionals: true,
});
const [build, ...named] = positionals;
const wgk = join(build, "wgk");
const operators = named.length ? named : runJson(wgk, "list").map((it) => it.name);
const scratch = temporaryFolder();

const device = await requestDevice();
const description = (await inspect(device)).device;
after(() => device.destroy());

const readPlan = (call) => loadPlan((name) => readFileSync(join(call, name), "utf8"));

/** Writes, or exports, an operator's cases for a described device. */
function writeCalls(verb, operator, described) {
  const folder = join(scratch, "calls");
  const file = join(scratch, "device.json");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  writeFileSync(file, JSON.stringify(described));
  const tool = (command, ...rest) =>
    run(join(build, "case_files"), command, operator, folder, file, ...rest);
  const coverage = options.every ? "every" : "sample";
  const unavailable = tool(verb, coverage).split("\n").slice(0, -1);
  const calls = readdirSync(folder).map((name) => join(folder, name));
  assert(calls.length > 0, "no case was written");
  return { calls, unavailable, check: () => tool("check") };
}

async function runCall(kernel, folder) {
  const { inputs, ...options } = JSON.parse(readFileSync(join(folder, "call.json"), "utf8"));
  for (const [name, input] of Object.entries(inputs)) {
    const bytes = new Uint8Array(readFileSync(join(folder, `${name}.input`)));
    const Class = input.dtype.endsWith("float16")
      ? Uint16Array
      : new Tensor(input.dtype, []).data.constructor;
    input.data = new Class(bytes.buffer);
  }
  const outputs = await kernel(inputs, options).catch((error) => {
    throw new Error(`${basename(folder)}: ${error.message}`);
  });
  for (const [name, { data }] of Object.entries(outputs))
    writeFileSync(join(folder, `${name}.output`), data);
}

// Lavapipe cannot run all of their shaders, but Dawn can judge them.
const otherDevices = [
  {},
  {
    ...description,
    subgroupMinSize: 32,
    subgroupMaxSize: 32,
    limits: { ...description.limits, maxComputeWorkgroupStorageSize: 49152 },
  },
];

async function compileErrors(calls) {
  const shaders = new Map();
  for (const call of calls) {
    for (const [name, code] of (await readPlan(call)).shaders) {
      shaders.set(code, `${basename(call)}/${name}`);
    }
  }
  const errors = [];
  for (const [code, label] of shaders) {
    device.pushErrorScope("validation");
    device.createShaderModule({ code, label });
    const error = await device.popErrorScope();
    if (error) errors.push(error.message);
  }
  return errors;
}

for (const operator of operators) {
  test(`${operator} is right`, async (context) => {
    const { calls, unavailable, check } = writeCalls("write", operator, description);
    const kernel = await getKernel(operator, { device });
    for (const call of calls) await runCall(kernel, call);
    check();
    context.diagnostic(`${calls.length} calls; for other devices only: [${unavailable}]`);
  });

  test(`${operator} compiles for other devices`, async () => {
    for (const other of otherDevices) {
      const errors = await compileErrors(writeCalls("export", operator, other).calls);
      assert(errors.length === 0, `${errors.length} shaders are refused, such as: ${errors[0]}`);
    }
  });
}

test("a wrong output fails the comparison", async () => {
  const { calls, check } = writeCalls("write", "Softmax", description);
  for (const call of calls)
    writeFileSync(join(call, "y.output"), readFileSync(join(call, "x.input")).fill(0));
  assert.throws(check, /elements wrong/);
});

function exportCall(...words) {
  const folder = join(scratch, "call");
  const file = join(scratch, "device.json");
  writeFileSync(file, JSON.stringify(description));
  run(wgk, "export", ...words, "--device", file, "-o", folder);
  return readPlan(folder);
}

test("the player refuses an index out of range", async () => {
  const plan = await exportCall("Gather", "data=[0,0,0]", "indices=int32:[0]");
  const data = new Float32Array([4, 5, 6]);
  const outputs = await play(device, plan, { data, indices: new Int32Array([2]) });
  assert.deepEqual(Object.values(outputs), [new Float32Array([6]).buffer]);
  await assert.rejects(play(device, plan, { data, indices: new Int32Array([3]) }), /out of range/);
});

test("the player takes only the inputs that the plan describes", async () => {
  const plan = await exportCall("ReduceMax", "x=[0,0,0]");
  const x = new Float32Array([9, 1, 3, 2]).subarray(1);
  for (const form of [x, x.slice().buffer, new Uint8Array(x.buffer, 4)]) {
    assert.deepEqual([...new Float32Array((await play(device, plan, { x: form })).y)], [3]);
  }
  const halves = await exportCall("ReduceMax", "x=float16:[0,0,0,0]");
  const assumed = { ...plan, requiredFeatures: ["subgroups"] };
  for (const [call, message] of [
    [() => play(device, plan, { x: new Int32Array(3) }), /needs Float32Array, not Int32Array/],
    [() => play(device, plan, { x: [1, 2, 3] }), /not Array/],
    [() => play(device, plan, {}), /"x".*not undefined/],
    [() => play(device, plan, { x, bias: x }), /no input "bias"/],
    [() => play(device, halves, { x: new Float32Array(2) }), /not Float32Array/],
    [() => play(device, halves, { x: new Uint16Array(3) }), /needs 8 bytes, not 6/],
    [() => play({}, assumed, { x }), /does not tell its own/],
  ]) {
    await assert.rejects(call, message);
  }
});
