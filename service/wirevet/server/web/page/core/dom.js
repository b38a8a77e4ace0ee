// Building elements. Nothing here parses HTML, and every string is made printable.

import { printable } from "./text.js";

/** `h("a.quiet", { href }, "text", child, [more])`. What is false, null or "" is left out. */
export const h = (selector, ...rest) => build("http://www.w3.org/1999/xhtml", selector, rest);

export const svg = (selector, ...rest) => build("http://www.w3.org/2000/svg", selector, rest);

function build(namespace, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of present(rest)) {
    element.append(child instanceof Node ? child : printable(String(child)));
  }
  return element;
}

export function present(children) {
  return [children].flat(Infinity).filter((each) => each !== false && each != null && each !== "");
}

/** Text whose line ends and tabs stay what they are. */
export function lines(text) {
  return document.createTextNode(text.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, printable));
}
