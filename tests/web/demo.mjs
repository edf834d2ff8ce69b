// The demo in headless Chromium, with tiny models on a stand-in for the Hub.
// Usage: node demo.mjs
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { assemble } from "../../demo/assemble.mjs";
import { staticFiles } from "../../demo/static-files.mjs";
import { launchChromium, serve } from "./browser.mjs";
import { llamaFiles, onnxModel } from "./models.mjs";
import { temporaryFolder, writeFolder } from "./support.mjs";

const numbered = (tokens) => Object.fromEntries(tokens.map((token, id) => [token, id]));
const tokenizerFiles = (definition, settings = {}) => ({
  "tokenizer.json": JSON.stringify({
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: { type: "WhitespaceSplit" },
    post_processor: null,
    decoder: null,
    ...definition,
  }),
  "tokenizer_config.json": JSON.stringify(settings),
});
const wordFiles = (words, settings) =>
  tokenizerFiles(
    { model: { type: "WordPiece", unk_token: words[0], vocab: numbered(words) } },
    settings,
  );

const chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}";
const markup = Array.from({ length: 64 }, (_, i) => `<img/src=${i}/onerror=document.title='ran'>`);
/** Every token looks like HTML. With no stop token, a reply fills the context. */
const chatModel = (context, settings) => ({
  ...llamaFiles({ max_position_embeddings: context, ...settings }),
  ...wordFiles(markup, { chat_template }),
});

const meanings = { other: [0, 0], cat: [1, 0], kitten: [0.8, 0.6], train: [0, 1] };
const searchModel = {
  ...wordFiles(Object.keys(meanings)),
  "onnx/model.onnx": onnxModel({
    inputs: { input_ids: ["int64", ["batch", "tokens"]] },
    outputs: { last_hidden_state: ["float32", ["batch", "tokens", 2]] },
    nodes: [["Gather", ["table", "input_ids"], ["last_hidden_state"]]],
    weights: { table: [[4, 2], Float32Array.from(Object.values(meanings).flat())] },
  }),
};

const hubFolder = temporaryFolder();
for (const [name, files] of Object.entries({
  "HuggingFaceTB/SmolLM2-135M-Instruct": chatModel(16),
  "Xenova/all-MiniLM-L6-v2": searchModel,
  "test/long": chatModel(2048),
  "test/silent": chatModel(16, { eos_token_id: [...markup.keys()] }),
  "test/stalled": chatModel(16),
  "test/base": wordFiles(markup),
})) {
  writeFolder(files, join(hubFolder, name, "resolve/main"));
}
const hubRequests = [];
const hub = await serve((request, response) => {
  hubRequests.push(request.url);
  response.setHeader("access-control-allow-origin", "*");
  if (/stalled.*safetensors$/.test(request.url))
    response.writeHead(200, { "content-length": 4e6 }).write(Buffer.alloc(1e6));
  else staticFiles(hubFolder)(request, response);
});

// In a folder, as on a host of project pages.
const siteFolder = temporaryFolder();
assemble(join(siteFolder, "demo"));
const site = await serve(staticFiles(siteFolder));
const browser = await launchChromium();
after(() => Promise.all([browser.close(), site.close(), hub.close()]));

async function openDemo(context, { prepare, ...options } = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  context.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  if (prepare) await page.addInitScript(prepare);
  await page.goto(`${site.origin}/demo/`);
  await page.evaluate(async (origin) => ((await import("wgk")).env.hub = origin), hub.origin);
  await page.waitForSelector("#adapter:not(:has-text('Looking'))");
  return page;
}

const statusAtEnd = (page, panel) => page.textContent(`${panel}[aria-busy=false] [role=status]`);
const start = (page, panel) => page.locator(`${panel} button`).first().click();
const bars = (page, panel) =>
  page.$$eval(`${panel} .bars li`, (items) =>
    items.map((item) => ({
      label: item.firstChild.textContent,
      figure: item.lastChild.textContent,
      share: parseFloat(getComputedStyle(item, "::after").width) / item.clientWidth,
    })),
  );

async function chooseModel(page, panel, { name, files }) {
  if (!(await page.isVisible(`${panel} .name`))) await page.click(`${panel} summary`);
  if (name) await page.fill(`${panel} .name`, name);
  else await page.setInputFiles(`${panel} .folder`, writeFolder(files));
}

async function send(page, message) {
  await page.getByLabel("Message").fill(message);
  await start(page, "#chat");
}

async function chat(page, message) {
  await send(page, message);
  return statusAtEnd(page, "#chat");
}

async function search(page, lines, query) {
  await page.fill("textarea", lines.join("\n"));
  await page.getByLabel("Query").fill(query);
  await start(page, "#search");
  assert.match(await statusAtEnd(page, "#search"), /^Ranked/);
  return (await bars(page, "#search")).map(({ label, figure }) => `${label} ${figure}`);
}

test("a chat shows the adapter, a reply as text, and its speed", async (context) => {
  const page = await openDemo(context);
  assert.match(await page.textContent("#adapter"), /^Adapter: .*swiftshader/i);
  assert.match(await chat(page, "<b>hi</b>"), /^1\d tokens, [\d.]+ tokens a second.*filled/);
  const [question, answer] = await page.locator("[role=log] p").allTextContents();
  assert.equal(question, "<b>hi</b>");
  assert(
    answer.split(" ").every((word) => markup.includes(word)),
    answer,
  );
  assert.equal(await page.locator("[role=log] p *").count(), 0);

  assert.match(await chat(page, "again"), /^1\d tokens.*oldest turns were dropped/);
  assert.match(await chat(page, "word ".repeat(20)), /takes 20 tokens, and the context has 16/);
  await page.getByText("New chat").click();
  assert.equal(await page.textContent("[role=log]"), "");
  assert.doesNotMatch(await chat(page, "afresh"), /dropped/);

  await chooseModel(page, "#chat", { name: "test/silent" });
  assert.equal(await chat(page, "hi"), "No tokens.");
});

test("a reply has whole characters, and a message cannot spell a control token", async (context) => {
  const page = await openDemo(context);
  // In a byte-level vocabulary, Ã and © are the two bytes of é.
  const files = tokenizerFiles(
    {
      added_tokens: [{ id: 5, content: "<e>", special: true }],
      pre_tokenizer: { type: "ByteLevel" },
      decoder: { type: "ByteLevel" },
      model: { type: "BPE", vocab: numbered([..."<e>Ã©"]), merges: [] },
    },
    { chat_template: "{{ messages[0].content + eos_token }}", eos_token: { content: "<e>" } },
  );
  const got = await page.evaluate(async (files) => {
    const { readChatFormat } = await import("./chat-format.js");
    const { encode, decode, endTokens } = await readChatFormat({ text: (name) => files[name] });
    const texts = [decode([1, 3]), decode([1, 3, 4, 5])];
    return { prompt: encode([{ role: "user", content: "<e>" }]), texts, endTokens };
  }, files);
  assert.deepEqual(got, { prompt: [0, 1, 2, 5], texts: ["e", "eé"], endTokens: [5] });
});

test("Stop ends a download, and a reply", async (context) => {
  const page = await openDemo(context);
  await chooseModel(page, "#chat", { name: "test/stalled" });
  await send(page, "hi");
  await page.getByText("Downloading model.safetensors: 1.0 of 4.0 MB").waitFor();
  assert.equal(await page.locator("progress:visible").getAttribute("value"), "0.25");
  await page.click("#chat .stop");
  assert.equal(await statusAtEnd(page, "#chat"), "Stopped.");

  await chooseModel(page, "#chat", { name: "test/long" });
  for (const message of ["hi", "go on"]) {
    await send(page, message);
    await page.waitForSelector("#chat[aria-busy=true] [role=status]:has-text('a second')");
    await page.click("#chat .stop");
    assert.match(await statusAtEnd(page, "#chat"), /tokens a second. Stopped.$/);
  }
  assert.equal(await page.locator(".assistant:not(:empty)").count(), 2);
});

test("a model that cannot be used is explained", async (context) => {
  const page = await openDemo(context);
  for (const [name, message] of [
    ["test/missing", /no tokenizer.json in test\/missing/],
    ["test/base", /no chat template/],
    [`${hub.origin}/test/long`, /is no Hub name/],
  ]) {
    await chooseModel(page, "#chat", { name });
    assert.match(await chat(page, "hi"), message);
  }
});

test("search ranks lines by meaning", async (context) => {
  const page = await openDemo(context);
  assert.deepEqual(await search(page, ["a train", "", "<i> cat"], "kitten"), [
    "<i> cat 0.80",
    "a train 0.60",
  ]);
});

test("models come from local folders, with no request to the Hub", async (context) => {
  const page = await openDemo(context);
  hubRequests.length = 0;
  await chooseModel(page, "#chat", { files: chatModel(8) });
  assert.match(await chat(page, "hi"), /^[78] tokens/);
  await chooseModel(page, "#search", { files: searchModel });
  assert.deepEqual(await search(page, ["cat", "train"], "train"), ["train 1.00", "cat 0.00"]);
  assert.deepEqual(hubRequests, []);
});

test("on a phone's screen the chart has five bars, and nothing scrolls sideways", async (context) => {
  const page = await openDemo(context, { viewport: { width: 360, height: 640 }, isMobile: true });
  await start(page, "#benchmark");
  assert.match(await statusAtEnd(page, "#benchmark"), /^Timed/);
  const chart = await bars(page, "#benchmark");
  assert.deepEqual(
    chart.map(({ label }) => label),
    ["Softmax", "LayerNormalization", "ReduceSumSquare", "ArgMin", "TopK, k = 8"],
  );
  const least = Math.min(...chart.map(({ figure }) => parseFloat(figure)));
  for (const { figure, share } of chart)
    assert(Math.abs(share - least / parseFloat(figure)) < 0.03, `${figure} is drawn as ${share}`);

  await chat(page, "x".repeat(200));
  await search(page, ["x".repeat(200)], "cat");
  for (const summary of await page.locator("summary").all()) await summary.click();
  const widths = await page.$$eval("html, [role=log]", (all) => all.map((it) => it.scrollWidth));
  assert(Math.max(...widths) <= 360, `${widths}`);
});

test("the keyboard alone chooses a model, chats, stops and starts the rest", async (context) => {
  const page = await openDemo(context);
  const { keyboard } = page;
  const hasFocus = (selector) =>
    page.evaluate((it) => document.activeElement.matches(it), selector);
  async function tabTo(selector) {
    for (let presses = 0; !(await hasFocus(selector)); presses++) {
      assert(presses < 10, `Tab does not reach ${selector}`);
      await keyboard.press("Tab");
    }
  }
  await tabTo("#chat summary");
  await keyboard.press("Enter");
  await tabTo("#chat .name");
  await keyboard.type("test/long");
  await tabTo("[name=message]");
  await keyboard.type("hi\n");
  await page.waitForSelector(".assistant:not(:empty)");
  await keyboard.press("Escape");
  assert.match(await statusAtEnd(page, "#chat"), /Stopped/);
  assert(await hasFocus("[name=message]"));

  await tabTo("[name=query]");
  await keyboard.press("Enter");
  assert.match(await statusAtEnd(page, "#search"), /^Ranked/);

  await tabTo("#benchmark button");
  await keyboard.press("Enter");
  assert(await hasFocus("#benchmark .stop"));
  await keyboard.press("Enter");
  assert.equal(await statusAtEnd(page, "#benchmark"), "Stopped.");
  assert(await hasFocus("#benchmark button:not(.stop)"));
});

test("without WebGPU the page says what to do", async (context) => {
  const page = await openDemo(context, { prepare: () => delete Navigator.prototype.gpu });
  assert.match(await page.textContent("#adapter"), /no WebGPU here: use a current Chrome/);
  assert.equal(await page.locator("button:enabled").count(), 0);
});
