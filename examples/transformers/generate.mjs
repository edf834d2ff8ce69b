// Text generation with transformers.js, computed by wgk.
// Usage: npm install wgk webgpu @huggingface/transformers && node generate.mjs MODEL [PROMPT]
// MODEL is a Hub name, or a folder's absolute path, with a decoder in onnx/model.onnx.
import * as wgk from "wgk";

// transformers.js looks for this as it loads, so a static import would be too early.
globalThis[Symbol.for("onnxruntime")] = wgk;
const { pipeline } = await import("@huggingface/transformers");

const [model, prompt = "Once upon a time"] = process.argv.slice(2);
if (!model) throw new Error("name a model: node generate.mjs MODEL [PROMPT]");
// With a runtime that is not its own, it refuses every device but "auto".
const generate = await pipeline("text-generation", model, { device: "auto", dtype: "fp32" });

const [{ generated_text }] = await generate(prompt, { max_new_tokens: 20, do_sample: false });
console.log(generated_text);
await generate.dispose();
