import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";

import { env, InferenceSession, LanguageModel } from "../../../bindings/js/src/node.js";
import { llamaFiles, noise, onnxModel } from "../models.mjs";
import { temporaryFolder } from "../support.mjs";

process.env.XDG_CACHE_HOME = temporaryFolder();
const files = {};
const tokens = [];
let fault;
const server = createServer(({ url, headers }, response) => {
  const body = files[url];
  tokens.push(headers.authorization);
  if (fault === url) return response.writeHead(503).end();
  if (fault === "portal") return response.writeHead(200, { "content-type": "text/html" }).end();
  if (fault === "down") return response.destroy();
  if (!body || typeof fault === "number") return response.writeHead(fault ?? 404).end();
  response.writeHead(200, {
    etag: createHash("md5").update(body).digest("hex").repeat(9),
    "content-length": body.length,
  });
  if (fault === "cut") response.write(body.subarray(0, 9), () => response.destroy());
  else response.end(body);
});
await once(server.listen(0, "127.0.0.1"), "listening");
after(() => server.close().closeAllConnections());
env.hub = `http://127.0.0.1:${server.address().port}`;

const constant = (value) =>
  onnxModel({
    inputs: {},
    outputs: { y: ["float32", []] },
    nodes: [["Neg", ["w"], ["y"]]],
    weights: { w: [[], Float32Array.of(-value)] },
  });

/** The model's value, and whether it was downloaded. */
async function load(path, options) {
  let isDownloaded = false;
  const session = await InferenceSession.create(env.hub + path, {
    onProgress: () => (isDownloaded = true),
    ...options,
  });
  const { y } = await session.run({});
  await session.release();
  return [y.data[0], isDownloaded];
}

test("a stored file serves until it changes, and offline", async () => {
  files["/a.onnx?x=1"] = constant(1);
  assert.deepEqual(
    [await load("/a.onnx?x=1"), await load("/a.onnx?x=1")],
    [
      [1, true],
      [1, false],
    ],
  );
  assert.deepEqual(await load("/a.onnx?x=1", { cache: false }), [1, true]);
  files["/a.onnx?x=1"] = constant(2);
  assert.deepEqual(await load("/a.onnx?x=1"), [2, true]);
  fault = "down";
  assert.deepEqual(await load("/a.onnx?x=1").finally(() => (fault = undefined)), [2, false]);
});

test("a failed download says what to do, and leaves nothing behind", async () => {
  files["/b.onnx"] = constant(3);
  for (const [kind, message] of [
    ["down", /Check the connection/],
    ["cut", /try again/],
    [403, /token/],
    [503, /later/],
  ]) {
    fault = kind;
    await assert.rejects(load("/b.onnx"), { code: "network", message });
  }
  fault = undefined;
  assert.deepEqual(await load("/b.onnx"), [3, true]);
  await assert.rejects(load("/c.onnx"), /no file c.onnx; check the name/);
});

test("a Hub name finds its files, and only it gets the token", async () => {
  for (const [name, body] of Object.entries(llamaFiles()))
    files[`/org/tiny/resolve/v2/${name}`] = body;
  tokens.length = 0;
  const open = async (name) => (await LanguageModel.create(name, { token: "secret" })).release();
  await open("org/tiny@v2");
  assert.deepEqual(new Set(tokens.splice(0)), new Set(["Bearer secret"]));
  await open(`${env.hub}/org/tiny/resolve/v2`);
  assert.deepEqual(new Set(tokens), new Set([undefined]));
  fault = "down";
  await open("org/tiny@v2").finally(() => (fault = undefined));
});

const scalar = (op, shape, data) =>
  onnxModel({
    inputs: {},
    outputs: { y: ["float32", shape] },
    nodes: [[op, ["w"], ["y"]]],
    weights: { w: [shape, data] },
  });

test("files of two versions are never mixed, and a sign-in page costs nothing", async () => {
  const publish = (op, value) =>
    Object.assign(files, {
      "/d/m.onnx": scalar(op, [], "w"),
      "/d/w": Buffer.from(Float32Array.of(value).buffer),
    });
  const during = (kind) => ((fault = kind), load("/d/m.onnx").finally(() => (fault = undefined)));
  publish("Neg", 4);
  assert.deepEqual(await during(undefined), [-4, true]);
  await assert.rejects(during("portal"), /no file/);
  assert.deepEqual(
    [await during("/d/w"), await during("down")],
    [
      [-4, false],
      [-4, false],
    ],
  );
  publish("Sqrt", 9);
  for (const kind of ["/d/w", "down"]) await assert.rejects(during(kind), { code: "network" });
  assert.deepEqual(
    [await during(undefined), await during("down")],
    [
      [3, true],
      [3, false],
    ],
  );
});

test("any URL may hold a model with large weights", async () => {
  for (const path of [
    "/?id=1",
    "/api/model/?id=1",
    "/a//m.onnx?id=1",
    "/100%.onnx",
    "/%C3%A9+a&b%2Fc.onnx",
  ]) {
    files[path] = scalar("Neg", [20_000], noise(20_000));
    assert.deepEqual(await load(path), [-noise(1)[0], true]);
  }
});
