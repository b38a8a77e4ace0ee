/** What the client's calls take. */

import type { Verdict } from "./results";

export interface ClientOptions {
  /** The producer's stable name in health. Default: "default". */
  source?: string | undefined;
  /** The producer's own version, such as "2.4.1" or a commit. Drift compares one with the next. */
  release?: string | undefined;
  /** For calls that name none. With neither, the service detects one. */
  contract?: string | undefined;
  /** The time allowed for a call to one address, or for a stream to make progress. Default: 10,000. */
  timeoutMs?: number | undefined;
  /** A bearer token. Default: the variable WIREVET_TOKEN. */
  token?: string | undefined;
  /** Connect over TLS. Each of the next three implies it, and is a PEM file's path or bytes. */
  tls?: boolean | undefined;
  /** The certificates to trust, in place of the public ones. */
  tlsCa?: string | Uint8Array | undefined;
  /** For mutual TLS. */
  tlsClientCert?: string | Uint8Array | undefined;
  tlsClientKey?: string | Uint8Array | undefined;
}

export interface ValidateOptions {
  /** A contract ("solver.complete"), or a family to detect within ("llm"). */
  contract?: string | undefined;
  /** Check, but leave health as it is. */
  dryRun?: boolean | undefined;
}

export interface BatchOptions extends ValidateOptions {
  /** Return every verdict, not only those with findings. */
  allVerdicts?: boolean | undefined;
  /** The batch is a whole run, so stream rules apply. */
  wholeStream?: boolean | undefined;
  /** Makes a retry safe: the same messages under the same id are recorded once. */
  batchId?: string | undefined;
}

export interface StreamOptions extends ValidateOptions {
  /** Return every verdict, not only those with findings. */
  allVerdicts?: boolean | undefined;
  /** The bytes are a recording, whose timing means nothing. */
  replay?: boolean | undefined;
  /** Gets the verdicts as they arrive, in place of the result. A promise is awaited. */
  onVerdict?: ((verdict: Verdict) => unknown) | undefined;
}

/** How a run ended. `exitCode` and `signal` take what a child process's "close" event gives. */
export interface EndOptions {
  exitCode?: number | null | undefined;
  /** A number, or a name such as "SIGKILL". */
  signal?: number | string | null | undefined;
  /** Only the last 16 KiB are sent. */
  stderrTail?: Uint8Array | string | undefined;
  firstChunkSeconds?: number | undefined;
  durationSeconds?: number | undefined;
  /** The sender could not deliver the whole run. */
  cutOff?: boolean | undefined;
  /** Where the API key was found, never the key itself. Empty: it was not found. */
  credential?: string | undefined;
}

export interface HistoryOptions {
  /** How far back to look. Default: a day. */
  seconds?: number | undefined;
}

export interface WatchOptions {
  /** Ends the loop, with no error. */
  signal?: AbortSignal | undefined;
}

/** In plain JavaScript, `dry_run` for `dryRun` would otherwise be recorded without a word. */
export function requireKnown<T extends object>(options: T, known: (keyof T & string)[]): void {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`The options must be an object, with any of: ${known.join(", ")}.`);
  }
  const stranger = Object.keys(options).find((key) => !(known as string[]).includes(key));
  if (stranger !== undefined) {
    throw new TypeError(`There is no option "${stranger}"; use any of: ${known.join(", ")}.`);
  }
}
