/** @type {(parent: ParentNode, selector: string) => any} */
export const find = (parent, selector) => parent.querySelector(selector);

/**
 * Strings among the children become text, never markup.
 * @param {string} tag
 * @param {...(string | Node)} children
 */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {HTMLElement} status
 * @param {any} error
 */
export function showFailure(status, error) {
  const message = String(error?.message ?? error);
  status.textContent = message.replace(/^./, (letter) => letter.toUpperCase());
  status.className = "failure";
}

/**
 * A bar chart that is also a list, for screen readers.
 * @param {HTMLElement} list
 * @param {{ label: string, figure: string, share: number }[]} bars
 */
export function drawBars(list, bars) {
  const items = bars.map(({ label, figure, share }) => {
    const item = element("li", element("span", label), element("span", figure));
    item.style.setProperty("--share", String(Math.max(share, 0)));
    return item;
  });
  list.replaceChildren(...items);
}
