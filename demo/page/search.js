import { drawBars } from "./dom.js";
import { openEmbedder } from "./embedder.js";
import { modelChoice } from "./model-choice.js";

const mostShown = 10;

/** @param {import("./panel.js").Panel} panel */
export function setUpSearch(panel) {
  const chosenModel = modelChoice(panel, openEmbedder);

  panel.onSubmit(async (signal) => {
    /** @type {string[]} */
    const lines = panel.find("textarea").value.match(/\S.*/g) ?? [];
    if (lines.length === 0) throw new Error("Write some lines to search first.");
    const embedder = await chosenModel(signal);
    const start = performance.now();
    panel.say("Reading the query…");
    const query = await embedder.embed(panel.find("[name=query]").value);
    const bars = [];
    for (const label of lines) {
      signal.throwIfAborted();
      panel.say(`Reading line ${bars.length + 1} of ${lines.length}…`);
      const line = await embedder.embed(label);
      const share = line.reduce((sum, value, i) => sum + value * query[i], 0);
      bars.push({ label, share, figure: share.toFixed(2) });
    }
    drawBars(panel.find(".bars"), bars.sort((a, b) => b.share - a.share).slice(0, mostShown));
    const seconds = ((performance.now() - start) / 1000).toFixed(2);
    panel.say(`Ranked by cosine similarity in ${seconds} s.`);
  });
}
