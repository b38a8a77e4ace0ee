/** Converting the options of `Stream.end` to the request that ends a stream. */

import { constants } from "node:os";
import type { StreamEnd } from "./generated/wirevet/v1/validation";
import { type EndOptions, requireKnown } from "./options";

const STDERR_TAIL_BYTES = 16 * 1024;
const SIGNALS = new Map<string, number>(Object.entries(constants.signals));

export function ending(options: EndOptions, totalBytes: number): StreamEnd {
  requireKnown(options, [
    "exitCode",
    "signal",
    "stderrTail",
    "firstChunkSeconds",
    "durationSeconds",
    "cutOff",
    "credential",
  ]);
  const { exitCode, signal, stderrTail = "", cutOff = false, ...rest } = options;
  const number = typeof signal === "string" ? SIGNALS.get(signal) : signal;
  if (signal != null && !Number.isInteger(number)) {
    throw new TypeError(`signal must be a number or a name such as "SIGKILL"; found ${signal}.`);
  }
  if (exitCode != null && !Number.isInteger(exitCode)) {
    throw new TypeError(`exitCode must be an integer; found ${exitCode}.`);
  }
  return {
    ...rest,
    // Windows reports exit codes unsigned, and the field is a signed 32 bits.
    exitCode: exitCode == null ? undefined : exitCode | 0,
    signal: number ?? undefined,
    stderrTail: Buffer.from(stderrTail).subarray(-STDERR_TAIL_BYTES),
    cutOff,
    callerLeft: false,
    streamRequested: false,
    totalBytes,
  };
}
