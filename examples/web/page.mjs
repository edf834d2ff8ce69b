import { calls, inputs } from "./calls.mjs";
import { isInput, loadPlan, play, requestDevice } from "./player.mjs";

const element = (/** @type {string} */ selector) =>
  /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {string} name */
async function readText(name) {
  const response = await fetch(`plans/${name}`);
  if (!response.ok) throw new Error(`plans/${name} is missing: run node examples/web/export.mjs`);
  return response.text();
}

/**
 * @param {string} operator
 * @param {import("./player.mjs").PlanBuffer} buffer
 * @param {ArrayBuffer} bytes
 */
function show(operator, { name, storage, shape }, bytes) {
  const elements = storage === "float32" ? new Float32Array(bytes) : new Uint32Array(bytes);
  const numbers = Array.from(elements, (value) => Number(value.toPrecision(5)));
  const width = shape[shape.length - 1];
  const rows = inputs.x.map((_, row) => numbers.slice(row * width, (row + 1) * width));
  const line = document.getElementsByTagName("tbody")[0].insertRow();
  for (const text of [operator, name, JSON.stringify(rows).replaceAll(",", ", ")]) {
    line.insertCell().textContent = text;
  }
}

async function runAll() {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("This browser offers no WebGPU adapter.");
  const operators = Object.keys(calls);
  let device;
  for (const operator of operators) {
    const plan = await loadPlan((name) => readText(`${operator}/${name}`));
    device ??= await requestDevice(adapter, plan);
    const given = plan.buffers
      .filter(isInput)
      .map(({ name }) => [name, new Float32Array(inputs[name].flat())]);
    const outputs = await play(device, plan, Object.fromEntries(given));
    for (const buffer of plan.buffers.filter(({ role }) => role === "output")) {
      show(operator, buffer, outputs[buffer.name]);
    }
  }
  return `Ran ${operators.length} operators on ${adapter.info.vendor} ${adapter.info.architecture}.`;
}

element("#inputs").textContent = JSON.stringify(inputs);
const status = element("[role=status]");
status.textContent = await runAll().catch((error) => error.message);
status.ariaBusy = "false";
