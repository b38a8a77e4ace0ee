/** What the producer's thread and the delivery thread send each other. */

import type { MessagePort } from "node:worker_threads";
import type { ConnectionSettings } from "./connection";
import type { Counts, Verdict } from "./results";

export interface DeliverySettings {
  connection: ConnectionSettings;
  source: string;
  release: string;
  maxQueuedMessages: number;
  maxQueuedBytes: number;
  /** An absolute path. */
  spool: string | undefined;
  maxSpoolBytes: number;
}

export interface WorkerData {
  settings: DeliverySettings;
  port: MessagePort;
  /** Set to 1 after the "closed" event, for a process that is exiting and so gets no events. */
  closed: Int32Array;
}

/** An array, since that is the cheapest to copy between threads. */
export type Post = [number: number, contract: string, data: string | Uint8Array];

export type Command = Post | { kind: "flush"; id: number } | { kind: "close"; timeoutMs: number };

/** A batch has its final result. Its messages that are not in `counts` were dropped. */
export interface Settled {
  kind: "settled";
  /** Where it was counted until now. "recovered" is another client's batch, from the spool. */
  from: "queued" | "spooled" | "recovered";
  messages: number;
  bytes: number;
  counts: Counts;
  verdicts: Verdict[];
  dropReason: string;
  dropDetail: string;
}

export type DeliveryEvent =
  | Settled
  | { kind: "spooled"; messages: number; bytes: number }
  | { kind: "warning"; topic: string; text: string }
  /** Answers this flush and every earlier one. */
  | { kind: "flushed"; id: number }
  | { kind: "closed" };
