import { find, showFailure } from "./dom.js";

/** @type {AbortController | undefined} Jobs take turns, so that none spoils another's timing. */
let running;

addEventListener("keydown", ({ key }) => key === "Escape" && running?.abort());

export function enablePanels(isEnabled = true) {
  for (const button of document.querySelectorAll("button:not(.stop)"))
    button.toggleAttribute("disabled", !isEnabled);
}

/** A section of the page: a form that starts a job, a stop button and a status line. */
export class Panel {
  /** @param {HTMLElement} section */
  constructor(section) {
    this.section = section;
    this.find(".stop").onclick = () => running?.abort();
  }

  /** @param {string} selector */
  find(selector) {
    return find(this.section, selector);
  }

  /** @param {string} text */
  say(text) {
    Object.assign(this.find("[role=status]"), { textContent: text, className: "" });
    this.find("progress")?.toggleAttribute("hidden", true);
  }

  /** @param {{ phase: string, file: string, loaded: number, total: number }} progress */
  showProgress({ phase, file, loaded, total }) {
    const megabytes = (/** @type {number} */ bytes) => (bytes / 1e6).toFixed(1);
    const step = phase === "upload" ? "Copying to the GPU" : `Downloading ${file.split("/").pop()}`;
    this.say(`${step}: ${megabytes(loaded)}${total ? ` of ${megabytes(total)}` : ""} MB`);
    const bar = this.find("progress");
    bar.hidden = false;
    if (total) bar.value = loaded / total;
    else bar.removeAttribute("value");
  }

  /** @param {(signal: AbortSignal) => Promise<void>} job */
  onSubmit(job) {
    this.find("form").onsubmit = async (/** @type {Event} */ event) => {
      event.preventDefault();
      const { signal } = (running = new AbortController());
      this.#setBusy(true);
      try {
        await job(signal);
      } catch (error) {
        this.say("Stopped.");
        if (!signal.aborted) showFailure(this.find("[role=status]"), error);
      }
      running = undefined;
      this.#setBusy(false);
    };
  }

  /** @param {boolean} isBusy */
  #setBusy(isBusy) {
    const [start, stop] = this.section.querySelectorAll("button");
    const focused = document.activeElement;
    enablePanels(!isBusy);
    stop.disabled = !isBusy;
    // Screen readers then wait for the end, and skip each step's figures.
    this.section.ariaBusy = String(isBusy);
    // A button that is disabled would drop the keyboard's place.
    if (focused === start || focused === stop) (isBusy ? stop : start).focus();
  }
}
