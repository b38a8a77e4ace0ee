/** JSON both ways, without hiding the faults that a contract looks for. */

import { randomUUID } from "node:crypto";
import { types } from "node:util";

// Node 20's JSON can neither write nor read a number as given text. Such a number passes through
// it as a string with this prefix, which never leaves the process.
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Bytes and strings are JSON text already; anything else is serialised. */
export function encode(message: unknown): Uint8Array {
  const data = serialise(message);
  return typeof data === "string" ? Buffer.from(data) : data;
}

/** As `encode`, but text stays a string, which is cheaper to send to a thread. */
export function serialise(message: unknown): string | Uint8Array {
  // Copied, as they are read later and the producer may reuse its buffer.
  if (types.isUint8Array(message)) return new Uint8Array(message);
  if (types.isAnyArrayBuffer(message)) return new Uint8Array(message).slice();
  if (typeof message === "string") return message;
  const text: string | undefined = JSON.stringify(message, keepVisible);
  if (text === undefined)
    throw new TypeError(`JSON cannot hold a value of type ${typeof message}.`);
  return text.replace(MARKED, "$1");
}

function keepVisible(this: Record<string, unknown>, key: string, given: unknown): unknown {
  const value = types.isNumberObject(given) ? given.valueOf() : given;
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) {
    return `${MARK}${value}`;
  }
  if (typeof value !== "object") return value;
  if (types.isTypedArray(value)) return [...value];
  // JSON.stringify would write these as {} or null, whatever they hold.
  if (types.isMap(value)) throw unserialisable("a Map", key);
  if (types.isSet(value)) throw unserialisable("a Set", key);
  if (types.isPromise(value)) throw unserialisable("a Promise", key);
  if (value === null && types.isDate(this[key])) throw unserialisable("an invalid Date", key);
  return value;
}

function unserialisable(what: string, key: string): TypeError {
  return new TypeError(`JSON cannot hold ${what}${key && ` (at ${JSON.stringify(key)})`}.`);
}

/** An integer that a number would round becomes a bigint. */
export function decodeValues(text: string): Record<string, unknown> {
  if (!/\d{16}/.test(text)) return JSON.parse(text || "{}");
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}
