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
  /** For `post`: gets each verdict that has findings. Its `line` is the number of the post. */
  onVerdict?: ((verdict: Verdict) => unknown) | undefined;
  /** For `post`: gets the warnings about drops, rejections and retries. Default: `console.warn`. */
  onWarning?: ((text: string) => unknown) | undefined;
  /** Beyond either bound, a posted message is dropped. Defaults: 100,000 and 64 MiB. */
  maxQueuedMessages?: number | undefined;
  maxQueuedBytes?: number | undefined;
  /** A folder where posted messages wait while no address answers. */
  spool?: string | undefined;
  /** Default: 256 MiB. */
  maxSpoolBytes?: number | undefined;
}

export interface PostOptions {
  /** A contract ("solver.complete"), or a family to detect within ("llm"). */
  contract?: string | undefined;
}

export interface FlushOptions {
  /** How long to wait for posted messages to be delivered. Default: 5,000. */
  timeoutMs?: number | undefined;
}

export interface CallOptions {
  /** A contract ("solver.complete"), or a family to detect within ("llm"). */
  contract?: string | undefined;
  /** Check, but leave health as it is. */
  dryRun?: boolean | undefined;
}

export interface ValidateOptions extends CallOptions {
  /** Return every verdict, each with its message in this version, as `converted`. */
  convertTo?: number | undefined;
}

export interface BatchOptions extends ValidateOptions {
  /** Return every verdict, not only those with findings. */
  allVerdicts?: boolean | undefined;
  /** The batch is a whole run, so stream rules apply. */
  wholeStream?: boolean | undefined;
  /** Makes a retry safe: the same messages under the same id are recorded once. */
  batchId?: string | undefined;
}

export interface StreamOptions extends CallOptions {
  /** Return every verdict, not only those with findings. */
  allVerdicts?: boolean | undefined;
  /** The bytes are a recording, whose timing means nothing. */
  replay?: boolean | undefined;
  /** A run that is sent again under the same id, from its first byte, counts once. */
  streamId?: string | undefined;
  /** Runs that name one group are one input, as the files of one `wirevet check` are. */
  group?: string | undefined;
  /** From the result of the group's previous run, to have `health` cover the group so far. */
  groupState?: Uint8Array | undefined;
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

/** In plain JavaScript, `dry_run` for `dryRun` would otherwise be ignored, and the call recorded. */
export function requireKnown<T extends object>(options: T, known: (keyof T & string)[]): void {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`The options must be an object, with any of: ${known.join(", ")}.`);
  }
  const unknown = Object.keys(options).find((key) => !(known as string[]).includes(key));
  if (unknown !== undefined) {
    throw new TypeError(`There is no option "${unknown}"; use any of: ${known.join(", ")}.`);
  }
}
