// The npm package as a user gets it: installed from its tarball into an empty project.
// Usage: node packed.mjs TARBALL
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";

import { staticFiles } from "../../demo/static-files.mjs";
import { launchChromium, serve } from "./browser.mjs";
import { onnxModel } from "./models.mjs";
import { assertClose, temporaryFolder, writeFolder } from "./support.mjs";

assert(process.argv[2], "usage: node packed.mjs TARBALL");
const tarball = resolve(process.argv[2]);
const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const { devDependencies } = JSON.parse(readFileSync(inCheckout("package.json")));

/** Looks up a row of a table that holds one value, so the result tells which file was read. */
const tableModel = (value, rows = 2) =>
  onnxModel({
    inputs: { row: ["int32", [1]] },
    outputs: { y: ["float32", [1]] },
    nodes: [["Gather", ["table", "row"], ["y"]]],
    weights: { table: [[rows], new Float32Array(rows).fill(value)] },
  });
const pageWith = (script, head = "") =>
  `<!doctype html>${head}<script type="module" src="./${script}"></script>`;
const importMap = `<script type="importmap">{"imports": {"wgk": "/node_modules/wgk/src/index.js"}}</script>`;
const computeSource = (from) => `
  import { getKernel, InferenceSession, Tensor } from "${from}";
  export async function compute() {
    const session = await InferenceSession.create(new Uint8Array([${[...tableModel(7)]}]));
    const { y } = await session.run({ row: new Tensor("int32", [1]) });
    const softmax = await getKernel("Softmax");
    const shares = await softmax({ x: new Tensor("float32", [3, 3]) });
    return [...y.data, ...shares.y.data, globalThis.crossOriginIsolated ?? false];
  }`;
const computed = [7, 0.5, 0.5, false];
const workerSource = (from) => `
  import { compute } from "${from}";
  compute().catch(String).then((result) => postMessage(result));`;
const pageSource = (worker) => `
  import { compute } from "./compute.js";
  const worker = new Worker(new URL("./${worker}", import.meta.url), { type: "module" });
  const inWorker = new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => resolve("the worker failed: " + message);
  });
  globalThis.results = Promise.all([compute().catch(String), inWorker]);`;

const project = writeFolder({
  "package.json": JSON.stringify({ private: true, type: "module" }),
  "compute.js": computeSource("wgk"),
  "node.js": `import { compute } from "./compute.js"; console.log(JSON.stringify(await compute()));`,
  "index.html": pageWith("page.js"),
  "page.js": pageSource("worker.js"),
  "worker.js": workerSource("./compute.js"),
  // An import map does not reach into a worker.
  "plain.html": pageWith("plain-page.js", importMap),
  "plain-page.js": pageSource("plain-worker.js"),
  "plain-worker.js": workerSource("./plain-compute.js"),
  "plain-compute.js": computeSource("./node_modules/wgk/src/index.js"),
  "blank.html": `<!doctype html>${importMap}`,
  "typed.ts": `
    import { getKernel, InferenceSession, LanguageModel, requestDevice, Tensor, WgkError } from "wgk";
    const device: GPUDevice = await requestDevice({ defaultLimits: true });
    const session = await InferenceSession.create("model.onnx", {
      device,
      onProgress: ({ loaded, total }) => console.log(loaded / total),
    });
    const { y } = await session.run({ x: new Tensor("float32", [1, 2], [2]) });
    const topK = await getKernel("TopK");
    const buffer: GPUBuffer = (await topK({ x: y, k: 1 }, { output: "gpu" })).values.gpuBuffer;
    const model = await LanguageModel.create("org/name", { weights: "int4" });
    for await (const token of model.generate([1], { maxTokens: buffer.size })) token.toFixed();
    export const isLost = (error: unknown) => error instanceof WgkError && error.code === "device_lost";
    // @ts-expect-error
    new Tensor("float64", [1]);
    // @ts-expect-error
    model.generate([1], { maxTokens: "many" });
    // @ts-expect-error
    (await requestDevice()).noSuchMethod();`,
});
cpSync(inCheckout("examples/transformers"), project, { recursive: true });

async function inProject(program, ...words) {
  const running = promisify(execFile)(program, words, { cwd: project, timeout: 300_000 });
  const { stdout } = await running.catch((error) => assert.fail(error.message + error.stdout));
  return stdout;
}
const node = (...words) => inProject(process.execPath, ...words);

await inProject(
  "npm",
  ...["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", tarball],
  ...["webgpu", "typescript"].map((name) => `${name}@${devDependencies[name]}`),
  ...["vite@8.4.6", "@huggingface/transformers@4.3.2"],
);
const vite = await import(pathToFileURL(createRequire(join(project, "node.js")).resolve("vite")));
const site = await serve(staticFiles(project));
const browser = await launchChromium();
after(() => Promise.all([browser.close(), site.close()]));

async function openPage(context, url) {
  const page = await browser.newPage();
  context.after(() => page.close());
  await page.goto(url);
  return page;
}

async function assertComputes(context, url) {
  const page = await openPage(context, url);
  assert.deepEqual(await page.evaluate(() => globalThis.results), [computed, computed]);
}

test("the tarball is under 1,000,000 bytes", () => {
  const { size } = statSync(tarball);
  assert(size < 1_000_000, `it has ${size}`);
});

test("it works in Node", async () => {
  assert.deepEqual(JSON.parse(await node("node.js")), computed);
});

test("its types pass tsc --strict", async () => {
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"];
  assert.equal(await inProject("node_modules/.bin/tsc", ...flags, "typed.ts"), "");
});

test("it works in a page and a worker with no bundler", (context) =>
  assertComputes(context, `${site.origin}/plain.html`));

test("it works in a page and a worker after vite build", async (context) => {
  await vite.build({ root: project, base: "./", logLevel: "warn" });
  const built = await serve(staticFiles(join(project, "dist")));
  context.after(built.close);
  await assertComputes(context, built.origin);
});

test("it works in a page and a worker under Vite's dev server", async (context) => {
  const server = await vite.createServer({
    root: project,
    logLevel: "warn",
    server: { host: "127.0.0.1", port: 0 },
  });
  context.after(() => server.close());
  await server.listen();
  await assertComputes(context, server.resolvedUrls.local[0]);
});

const largeRows = 500_000;

/** A server of one model, and a page that loads it. `state` steers the server, and counts. */
async function modelServer(context) {
  const state = { value: 1, sent: 0, isDown: false, breaksOff: false };
  const { origin, close } = await serve(async (request, response) => {
    if (request.url !== "/model.onnx") return staticFiles(project)(request, response);
    if (state.isDown) return response.destroy();
    if (state.status) return response.writeHead(state.status).end();
    const body = tableModel(state.value, largeRows);
    response.writeHead(200, { etag: `"${state.value}"`, "content-length": body.length });
    if (request.method === "HEAD") return response.end();
    for (let at = 0; at < body.length && !response.destroyed; at += 1 << 16) {
      if (state.breaksOff && at > body.length / 2) return response.destroy();
      const piece = body.subarray(at, at + (1 << 16));
      state.sent += piece.length;
      await new Promise((resolve) => response.write(piece, resolve));
    }
    response.end();
  });
  context.after(close);
  const page = await openPage(context, `${origin}/blank.html`);

  /** The model's value, or the failure, in a fresh document. */
  async function load(options) {
    await page.reload();
    state.sent = 0;
    return page.evaluate(async (options) => {
      const { InferenceSession, Tensor } = await import("wgk");
      try {
        const session = await InferenceSession.create("/model.onnx", options);
        return (await session.run({ row: new Tensor("int32", [1]) })).y.data[0];
      } catch ({ code, message }) {
        return `${code}: ${message}`;
      }
    }, options);
  }
  return { state, load, page, origin };
}

test("a model is cached, fetched again when it changes, and loads offline", async (context) => {
  const { state, load } = await modelServer(context);
  assert.equal(await load(), 1);
  assert(state.sent > 4 * largeRows);
  assert.equal(await load(), 1);
  assert.equal(state.sent, 0);
  state.value = 2;
  assert.equal(await load(), 2);
  state.isDown = true;
  assert.equal(await load(), 2);
  Object.assign(state, { isDown: false, status: 503 });
  assert.equal(await load(), 2);
});

test("a full cache is refused with a remedy that works", async (context) => {
  const { load, page, origin } = await modelServer(context);
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 100_000 });
  assert.match(await load(), /^limit_exceeded: .*free some storage, or pass cache: false/);
  assert.equal(await load({ cache: false }), 1);
});

test("a download that breaks off is refused, and is not kept", async (context) => {
  const { state, load } = await modelServer(context);
  state.breaksOff = true;
  assert.match(await load(), /^network: cannot download .*model.onnx.*try again/);
  state.breaksOff = false;
  assert.equal(await load(), 1);
});

/** What an example prints on wgk, and on transformers.js's own runtime for the CPU. */
async function onBothRuntimes(example, ...words) {
  const source = readFileSync(join(project, example), "utf8");
  const proof = `if (!(await wgk.inspect()).dispatches) throw new Error("wgk did not run");`;
  const reference = source
    .replace(/^globalThis.*$/m, "")
    .replace('device: "auto"', 'device: "cpu"');
  writeFolder({ "on-wgk.js": source + proof, "on-cpu.js": reference }, project);
  return [await node("on-wgk.js", ...words), await node("on-cpu.js", ...words)];
}

test("transformers.js extracts features on wgk", async () => {
  const [got, wanted] = await onBothRuntimes("embed.mjs");
  const similarities = (text) => text.trim().split("\n").map(parseFloat);
  assert.equal(similarities(wanted).length, 2);
  assertClose(similarities(got), similarities(wanted), 1e-3);
});

const decoder = inCheckout("../shared/models/decoders/llama-genai-fp32");

test("transformers.js generates text on wgk", { skip: !existsSync(decoder) }, async () => {
  const words = Array.from({ length: 101 }, (_, id) => [`w${id}`, id]);
  const files = {
    "config.json": {
      model_type: "llama",
      num_hidden_layers: 2,
      hidden_size: 64,
      num_attention_heads: 4,
      num_key_value_heads: 2,
    },
    "generation_config.json": {},
    "tokenizer_config.json": {},
    "tokenizer.json": {
      added_tokens: [],
      normalizer: null,
      pre_tokenizer: { type: "WhitespaceSplit" },
      post_processor: null,
      decoder: null,
      model: { type: "WordPiece", unk_token: "w0", vocab: Object.fromEntries(words) },
    },
  };
  const folder = temporaryFolder();
  for (const [name, json] of Object.entries(files))
    writeFolder({ [name]: JSON.stringify(json) }, folder);
  // transformers.js takes a named size for 0, so the heads' is set to 16, in as many bytes.
  const graph = readFileSync(join(decoder, "model.onnx"), "latin1").replaceAll(
    "\x12\x0ckv_cache_dim",
    "\x08\x10\x1a\x0ahead_width",
  );
  const weights = readFileSync(join(decoder, "model.onnx.data"));
  writeFolder(
    { "onnx/model.onnx": Buffer.from(graph, "latin1"), "onnx/model.onnx.data": weights },
    folder,
  );

  const [got, wanted] = await onBothRuntimes("generate.mjs", folder, "w5 w17 w42");
  assert.equal(wanted.match(/w\d+/g).length, 23);
  assert.equal(got, wanted);
});
