/** The client's side of ValidateStream. */

import { types } from "node:util";
import type { ClientDuplexStream, ServiceError } from "@grpc/grpc-js";
import type { Connection } from "./connection";
import { ending } from "./ending";
import { closed, fromStatus, hungUp, timedOut } from "./errors";
import type * as pb from "./generated/wirevet/v1/validation";
import { encode } from "./json";
import type { EndOptions, StreamOptions } from "./options";
import { readResult, readVerdict } from "./replies";
import type { Result, StreamVerdict, Verdict } from "./results";
import type { Stream } from "./stream";

const MAX_DATA_BYTES = 256 * 1024;
const MAX_UNACKNOWLEDGED_BYTES = 4 * MAX_DATA_BYTES;
// How long an abandoned run may take to deliver what was written, before its call is cancelled.
const ABANDON_MS = 1_000;
const NEWLINE = Buffer.from("\n");

export class StreamCall implements Stream {
  readonly #connection: Connection;
  readonly #call: ClientDuplexStream<pb.ValidateStreamRequest, pb.ValidateStreamResponse>;
  readonly #verdicts: Verdict[] = [];
  readonly #onVerdict: (verdict: Verdict) => unknown;
  readonly #reading: Promise<void>;
  readonly #waiters = new Set<() => void>();
  #state: "open" | "ended" | "abandoned" = "open";
  #unsent: Uint8Array[] = [];
  #writtenBytes = 0;
  #acknowledgedBytes = 0;
  #patience: NodeJS.Timeout | undefined;
  #inCallback = false;
  #finished = false;
  #result: Result | undefined;
  #failure: { error: unknown } | undefined;

  constructor(
    connection: Connection,
    start: pb.StreamStart,
    onVerdict: StreamOptions["onVerdict"],
  ) {
    this.#connection = connection;
    this.#onVerdict = onVerdict ?? ((verdict) => this.#verdicts.push(verdict));
    this.#call = connection.start((stub, metadata) => stub.validateStream(metadata));
    this.#call.on("error", (error: ServiceError) => {
      // Node's own errors, which have no status, only follow a failure that is already noted.
      if ("details" in error) this.#fail(fromStatus(connection.address, error));
    });
    this.#call.write({ start });
    const windUp = () => this.close();
    connection.calls.add(windUp);
    this.#reading = this.#readReplies().finally(() => connection.calls.delete(windUp));
  }

  async write(data: Uint8Array): Promise<void> {
    if (!types.isUint8Array(data)) {
      throw new TypeError("write() takes a Buffer or a Uint8Array; for a message, use send().");
    }
    // Copied, as the producer may reuse its buffer.
    await this.#queue(Buffer.from(data));
  }

  async send(message: unknown): Promise<void> {
    await this.#queue(Buffer.concat([encode(message), NEWLINE]));
  }

  async stall(silentSeconds: number): Promise<void> {
    this.#requireOpen();
    this.#flush();
    this.#call.write({ stall: { silentSeconds } });
  }

  async end(options: EndOptions = {}): Promise<Result & { stream: StreamVerdict }> {
    this.#requireOpen();
    const end = ending(options, this.#writtenBytes);
    this.#flush();
    this.#state = "ended";
    this.#call.end({ end });
    await this.#waitUntil(() => this.#finished);
    if (!this.#result?.stream) throw hungUp(this.#connection.address);
    return { ...this.#result, stream: this.#result.stream };
  }

  async close(): Promise<void> {
    if (this.#state === "open" && !this.#failure) {
      this.#flush();
      this.#state = "abandoned";
      this.#call.end();
      const limit = setTimeout(() => this.#call.cancel(), ABANDON_MS);
      void this.#reading.then(() => clearTimeout(limit));
    }
    // Not #reading, which an onVerdict that awaits close() would hold up for ever.
    if (!this.#inCallback || this.#state === "ended") {
      await this.#waitUntil(() => this.#finished).catch(() => {});
    }
  }

  /** Queues before it waits, so that writes keep their order even when nobody awaits them. */
  #queue(data: Uint8Array): Promise<void> {
    this.#requireOpen();
    // One request a line is many times slower, so the writes of one turn travel together.
    if (this.#unsent.push(data) === 1) setImmediate(() => this.#flush());
    this.#writtenBytes += data.length;
    const mark = this.#writtenBytes - MAX_UNACKNOWLEDGED_BYTES;
    return this.#waitUntil(() => this.#acknowledgedBytes >= mark);
  }

  #flush(): void {
    const data = Buffer.concat(this.#unsent);
    this.#unsent = [];
    for (let start = 0; start < data.length && !this.#failure; start += MAX_DATA_BYTES) {
      this.#call.write({ data: data.subarray(start, start + MAX_DATA_BYTES) });
    }
  }

  #requireOpen(): void {
    if (this.#failure && this.#state !== "abandoned") throw this.#failure.error;
    if (this.#state !== "open") throw closed(this.#connection.address, "stream");
  }

  async #readReplies(): Promise<void> {
    try {
      for await (const reply of this.#call) await this.#receive(reply);
      if (this.#state !== "ended") this.#fail(hungUp(this.#connection.address));
    } catch (error) {
      this.#fail(error);
    }
    this.#finished = true;
    this.#progress();
  }

  async #receive(reply: pb.ValidateStreamResponse): Promise<void> {
    this.#acknowledgedBytes = reply.acknowledgedBytes;
    this.#inCallback = true;
    this.#progress();
    try {
      for (const verdict of reply.verdicts) {
        if (this.#state !== "abandoned") await this.#onVerdict(readVerdict(verdict));
      }
    } finally {
      this.#inCallback = false;
    }
    if (reply.stream) this.#result = readResult(reply, this.#verdicts);
    this.#progress();
  }

  /** Of several reasons, the first is the true one. */
  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#call.cancel();
    this.#progress();
  }

  async #waitUntil(ready: () => boolean): Promise<void> {
    if (!ready() && !this.#failure) {
      await new Promise<void>((resolve) => {
        const check = () => {
          if (!ready() && !this.#failure) return;
          this.#waiters.delete(check);
          resolve();
        };
        this.#waiters.add(check);
        if (this.#waiters.size === 1) this.#progress();
      });
    }
    if (this.#failure) throw this.#failure.error;
  }

  /** Wakes those who wait, and gives the service its time anew. A delay in onVerdict is ours. */
  #progress(): void {
    for (const check of this.#waiters) check();
    clearTimeout(this.#patience);
    if (this.#waiters.size > 0 && !this.#inCallback) {
      const { address, timeoutMs } = this.#connection;
      this.#patience = setTimeout(() => this.#fail(timedOut(address)), timeoutMs);
    }
  }
}
