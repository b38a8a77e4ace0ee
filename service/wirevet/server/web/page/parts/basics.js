// The small pieces that every view is made of.

import { address } from "../core/address.js";
import { h, present } from "../core/dom.js";
import { now, state } from "../core/state.js";
import { clock, duration, secondsOf } from "../core/text.js";

export const isDegraded = (level) => level === "amber" || level === "red";

/** The class of a level. What nobody vouches for is never green. */
export const tone = (level) => (state.lost && level === "green" ? "unknown" : level);

export function levelWord(level) {
  return state.lost ? `was ${level === "green" ? "fine" : level}` : level;
}

/** A level is a word and a shape as well as a colour. */
export function badge(level) {
  return h(`span.badge.${tone(level)}`, { "data-live": true }, h("i.mark"), levelWord(level));
}

export const tag = (text) => h("span.tag", text);

export const note = (...text) => h("p.note", text);

/** A producer's name or path. It may read from right to left, and breaks best at a slash. */
export function name(text) {
  return h(
    "bdi",
    text.split(/(?=\/)/).map((part, index) => [index > 0 && h("wbr"), part]),
  );
}

export const link = (href, ...text) => h("a", { href }, text);

export const sourceLink = (source) => link(address("sources", source), name(source));

export const contractLink = (contract) =>
  contract && link(address("contracts", contract), contract);

export const at = (stamp) => h("time", { datetime: stamp }, clock(stamp, now()));

export const age = (stamp) => duration(now() - secondsOf(stamp));

export const ago = (stamp) => stamp && h("time", { datetime: stamp }, `${age(stamp)} ago`);

export function byline(...parts) {
  const spans = parts.filter(Boolean).map((part) => h("span", part));
  return spans.length > 0 && h("p.byline", spans);
}

export function heading(title, { kind, after } = {}) {
  const line = h("div.line", h("h1", { tabindex: -1 }, title), after);
  return h("div.heading", kind && h("p.kind", kind), line);
}

export function section(title, { hint, more }, ...content) {
  const head = h("div.head", h("h2", title), hint && h("span.hint", hint), more);
  return h("section", { "data-key": title }, head, content);
}

export const columns = (...sections) => h("div.columns", sections);

/** A list of terms and what each is. One without a value is left out. */
export function facts(...pairs) {
  const known = pairs.filter((pair) => pair && present(pair[1]).length > 0);
  return h(
    "dl.facts",
    known.map(([term, value]) => h("div", { "data-key": term }, h("dt", term), h("dd", value))),
  );
}
