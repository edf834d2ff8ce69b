import { Conversation } from "./conversation.js";
import { element } from "./dom.js";
import { modelChoice } from "./model-choice.js";

/** @param {number[]} times When each token came. The first also had to read the prompt. */
function speed(times) {
  if (times.length < 2) return times.length === 1 ? "1 token." : "No tokens.";
  const rate = (1000 * (times.length - 1)) / (times[times.length - 1] - times[0]);
  return `${times.length} tokens, ${rate.toFixed(1)} tokens a second.`;
}

/** @param {import("./panel.js").Panel} panel */
export function setUpChat(panel) {
  const [log, field] = [panel.find("[role=log]"), panel.find("[name=message]")];
  const chosenModel = modelChoice(panel, Conversation.open);
  /** @type {Conversation | undefined} */
  let conversation;

  /** @type {(role: string, text: string) => HTMLElement} */
  function addMessage(role, text) {
    const message = log.appendChild(Object.assign(element("p", text), { className: role }));
    log.scrollTop = log.scrollHeight;
    return message;
  }

  panel.find("form").onreset = () => {
    conversation?.turns.splice(0);
    log.replaceChildren();
  };

  panel.onSubmit(async (signal) => {
    const question = field.value;
    const chosen = await chosenModel(signal);
    if (chosen !== conversation) log.replaceChildren();
    conversation = chosen;
    if (field.value === question) field.value = "";
    addMessage("user", question);
    const answer = addMessage("assistant", "");
    panel.say("Reading the message…");

    const times = [];
    const notes = new Set();
    try {
      for await (const text of conversation.reply(question, signal, (note) => notes.add(note))) {
        times.push(performance.now());
        const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
        answer.textContent = text;
        if (isAtEnd) log.scrollTop = log.scrollHeight;
        panel.say(speed(times));
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      notes.add("Stopped.");
    } finally {
      if (times.length === 0) answer.remove();
    }
    panel.say([speed(times), ...notes].join(" "));
  });
}
