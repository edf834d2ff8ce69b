import { env } from "wgk";

import { inFolder, onHub } from "./model-files.js";

/** @import { ModelFiles } from "./model-files.js" */
/** @typedef {{ signal: AbortSignal, cache?: boolean, onProgress: import("./panel.js").Panel["showProgress"] }} Loading */

/**
 * Follows a panel's model fields. The result gives the chosen model, which it loads when first asked.
 * @template {{ release(): Promise<void> }} Model
 * @param {import("./panel.js").Panel} panel
 * @param {(files: ModelFiles, loading: Loading) => Promise<Model>} load
 * @returns {(signal: AbortSignal) => Promise<Model>}
 */
export function modelChoice(panel, load) {
  const [name, folder] = [panel.find(".name"), panel.find(".folder")];
  /** @type {ModelFiles} */
  let chosen;
  /** @type {{ files: ModelFiles, device: GPUDevice, model: Model } | undefined} */
  let loaded;

  function choose() {
    chosen = folder.files.length > 0 ? inFolder([...folder.files]) : onHub(name.value.trim());
    panel.find(".chosen").textContent = chosen.title;
  }
  folder.onchange = choose;
  name.oninput = () => {
    folder.value = "";
    choose();
  };
  choose();

  return async (signal) => {
    // After a loss the device is a new one, and the model must be loaded again.
    const [files, device] = [chosen, await env.webgpu.device];
    if (loaded?.files === files && loaded.device === device) return loaded.model;
    panel.say(`Loading ${files.title}…`);
    await loaded?.model.release();
    loaded = undefined;
    /** @type {Loading} */
    const loading = { signal, onProgress: (it) => panel.showProgress(it) };
    const model = await load(files, loading).catch((error) => {
      // A private window's cache has no room for a model.
      if (error.code !== "limit_exceeded") throw error;
      return load(files, { ...loading, cache: false });
    });
    loaded = { files, device, model };
    return model;
  };
}
