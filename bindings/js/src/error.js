/** In the order of C++'s `ErrorCode`. */
export const errorCodes = /** @type {const} */ ([
  "invalid_argument",
  "invalid_package",
  "invalid_file",
  "unsupported",
  "limit_exceeded",
  "no_adapter",
  "shader",
  "validation",
  "out_of_memory",
  "device_lost",
  "network",
]);

/** Every failure of wgk. */
export class WgkError extends Error {
  name = "WgkError";

  /**
   * @param {(typeof errorCodes)[number]} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {string} message */
export const invalid = (message) => new WgkError("invalid_argument", message);

/** @param {any} error */
export const causeOf = (error) => String(error?.cause?.message ?? error?.message ?? error);

/**
 * A misspelt option would otherwise be ignored in silence.
 * @param {object} options
 * @param {string[]} known
 */
export function checkOptions(options, known) {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw invalid(`unknown option "${unknown}"; the options are ${known.join(", ")}`);
}
