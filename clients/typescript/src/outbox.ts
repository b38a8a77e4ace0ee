/** The delivery thread's queue: posted messages, gathered into batches. No I/O. */

import { randomUUID } from "node:crypto";
import type { Post } from "./delivery-protocol";

const MAX_BATCH_MESSAGES = 500;
const MAX_BATCH_BYTES = 1024 * 1024;
const MAX_BATCH_DELAY_MS = 50;

export interface Batch {
  readonly id: string;
  readonly serial: number;
  readonly contract: string;
  readonly messages: Uint8Array[];
  /** For each message, the number of its `post` call. */
  readonly numbers: number[];
  bytes: number;
  dueAt: number;
}

export class Outbox {
  /** Oldest first. */
  readonly batches: Batch[] = [];
  newestSerial = 0;
  messages = 0;
  bytes = 0;
  readonly #idPrefix = randomUUID().replaceAll("-", "");
  readonly #open = new Map<string, Batch>();

  /** Returns whether the message began a batch. */
  add([number, contract, data]: Post): boolean {
    const message = typeof data === "string" ? Buffer.from(data) : data;
    const open = this.#open.get(contract);
    const hasRoom =
      open &&
      open.messages.length < MAX_BATCH_MESSAGES &&
      open.bytes + message.length <= MAX_BATCH_BYTES;
    if (open && !hasRoom) this.seal(open);
    const batch = hasRoom ? open : this.#begin(contract);
    batch.messages.push(message);
    batch.numbers.push(number);
    batch.bytes += message.length;
    this.messages++;
    this.bytes += message.length;
    return !hasRoom;
  }

  /** Makes a batch due now, and final: a retry must carry the same messages. */
  seal(batch: Batch): void {
    batch.dueAt = 0;
    if (this.#open.get(batch.contract) === batch) this.#open.delete(batch.contract);
  }

  sealAll(): void {
    for (const batch of this.#open.values()) this.seal(batch);
  }

  /** Removes the oldest batch, which must be sealed. */
  shift(): void {
    const batch = this.batches.shift();
    this.messages -= batch?.messages.length ?? 0;
    this.bytes -= batch?.bytes ?? 0;
  }

  #begin(contract: string): Batch {
    const serial = ++this.newestSerial;
    const id = `${this.#idPrefix}-${serial}`;
    const dueAt = performance.now() + MAX_BATCH_DELAY_MS;
    const batch: Batch = { id, serial, contract, messages: [], numbers: [], bytes: 0, dueAt };
    this.#open.set(contract, batch);
    this.batches.push(batch);
    return batch;
  }
}
