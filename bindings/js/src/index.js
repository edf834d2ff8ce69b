export { env, inspect, requestDevice } from "./device.js";
export { WgkError } from "./error.js";
export { getKernel, listOperators } from "./kernel.js";
export { LanguageModel } from "./language-model.js";
export { InferenceSession } from "./session.js";
export { Tensor } from "./tensor.js";
// For `import ort from`.
export * as default from "./index.js";
