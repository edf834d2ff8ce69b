// Sentence embeddings with transformers.js, computed by wgk.
// Usage: npm install wgk webgpu @huggingface/transformers && node embed.mjs [MODEL]
import * as wgk from "wgk";

// transformers.js looks for this as it loads, so a static import would be too early.
globalThis[Symbol.for("onnxruntime")] = wgk;
const { pipeline } = await import("@huggingface/transformers");

const [model = "Xenova/all-MiniLM-L6-v2"] = process.argv.slice(2);
// With a runtime that is not its own, it refuses every device but "auto".
const embed = await pipeline("feature-extraction", model, { device: "auto", dtype: "fp32" });

const lines = ["How do I make dinner?", "Simmer the lentils.", "The train leaves at nine."];
const embeddings = await embed(lines, { pooling: "mean", normalize: true });
const [query, ...others] = embeddings.tolist();
for (const [row, other] of others.entries()) {
  const similarity = other.reduce((sum, value, i) => sum + value * query[i], 0);
  console.log(similarity.toFixed(4), lines[row + 1]);
}
await embed.dispose();
