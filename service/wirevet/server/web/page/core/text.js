// Spelling text, numbers and times.

// The same rules as text/quoting.py: a joiner is writing only beside a script or an emoji.
const REGION_FLAG = /\u{1f3f4}[\u{e0030}-\u{e0039}\u{e0061}-\u{e007a}]{3,6}\u{e007f}/u;
const JOINABLE = /(?!\p{ASCII})[\p{L}\p{M}\p{Nd}\p{So}\u{1f000}-\u{1faff}]/u.source;
const JOINER = /(?:\u200c|\u200d|\u180e)/u.source;
const HIDDEN = /(?![ \u3000\u{1f000}-\u{1faff}])[\p{C}\p{Z}]/u;
const SPECIAL = new RegExp(
  `${REGION_FLAG.source}|(?<=${JOINABLE})${JOINER}|${JOINER}(?=${JOINABLE})|(${HIDDEN.source})`,
  "gu",
);
const SHORT_ESCAPES = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

/** Spells out the characters that would hide, or reorder their neighbours. */
export function printable(text) {
  return text.replace(SPECIAL, (all, hidden) => (hidden ? escaped(hidden) : all));
}

function escaped(character) {
  const code = character.codePointAt(0);
  const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
  return SHORT_ESCAPES[character] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
}

export const number = (count) => count.toLocaleString("en");

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** An indicator's value, where the service gave no wording for it. */
export function figure(value) {
  if (typeof value !== "number") return value ?? "no value";
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size > 0 && size < 1e-5) ? "scientific" : "standard";
  const digits = size < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 3 };
  return value.toLocaleString("en", { notation, ...digits });
}

export function duration(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return `${Math.max(Math.round(seconds / size), 0)} ${unit}`;
}

export const secondsOf = (stamp) => Date.parse(stamp) / 1000;

export const stampOf = (seconds) => new Date(seconds * 1000).toISOString();

/** The time of day, and the date unless it is that of `now`. */
export function clock(stamp, now) {
  const [date, time] = [stamp.slice(0, 10), stamp.slice(11, 19)];
  return `${stampOf(now).startsWith(date) ? "" : `${date} `}${time} UTC`;
}
