/** The client's side of ValidateStream. */

import { PassThrough, type Writable } from "node:stream";
import { types } from "node:util";
import type { ClientDuplexStream, ServiceError } from "@grpc/grpc-js";
import type { Connection, Replica } from "./connection";
import { ending } from "./ending";
import { closed, hungUp, idled, timedOut } from "./errors";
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

type Call = ClientDuplexStream<pb.ValidateStreamRequest, pb.ValidateStreamResponse>;

export class StreamCall implements Stream {
  readonly #connection: Connection;
  /** They wait here until a replica has taken the run. */
  readonly #requests = new PassThrough({ objectMode: true });
  readonly #verdicts: Verdict[] = [];
  readonly #onVerdict: (verdict: Verdict) => unknown;
  readonly #reading: Promise<void>;
  readonly #waiters = new Set<() => void>();
  #call: Call | undefined;
  #address: string | undefined;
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
    connection.requireOpen();
    this.#connection = connection;
    this.#onVerdict = onVerdict ?? ((verdict) => this.#verdicts.push(verdict));
    const windUp = () => this.close();
    connection.calls.add(windUp);
    this.#reading = this.#readReplies(start).finally(() => connection.calls.delete(windUp));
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
    this.#requests.write({ stall: { silentSeconds } });
  }

  async end(options: EndOptions = {}): Promise<Result & { stream: StreamVerdict }> {
    this.#requireOpen();
    const end = ending(options, this.#writtenBytes);
    this.#flush();
    this.#state = "ended";
    this.#requests.end({ end });
    await this.#waitUntil(() => this.#finished);
    if (!this.#result?.stream) throw hungUp(this.#where);
    return { ...this.#result, stream: this.#result.stream };
  }

  async close(): Promise<void> {
    if (this.#state === "open" && !this.#failure) {
      this.#flush();
      this.#state = "abandoned";
      this.#requests.end();
      const limit = setTimeout(() => this.#fail(closed(this.#where, "stream")), ABANDON_MS);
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
      this.#requests.write({ data: data.subarray(start, start + MAX_DATA_BYTES) });
    }
  }

  #requireOpen(): void {
    if (this.#failure && this.#state !== "abandoned") throw this.#failure.error;
    if (this.#state !== "open") throw closed(this.#where, "stream");
  }

  get #where(): string {
    return this.#address ?? this.#connection.address;
  }

  /** While another replica could take the run, none of it goes to one that has not agreed. */
  async #open(replica: Replica, start: pb.StreamStart) {
    if (this.#failure) throw this.#failure.error;
    const call = replica.stub.validateStream(replica.metadata());
    const replies: AsyncIterableIterator<pb.ValidateStreamResponse> = call[Symbol.asyncIterator]();
    this.#call = call;
    call.on("error", (error: ServiceError) => {
      // Node's own errors, which have no status, only follow a failure that is already noted.
      if (this.#address === replica.address && "details" in error) {
        this.#fail(replica.failure(error));
      }
    });
    call.write({ start });
    if (this.#connection.canFailOver) {
      call.write({ data: Buffer.alloc(0) }); // data is acknowledged; the start is not
      await agreement(call, replies, replica, this.#connection.timeoutMs);
    }
    this.#address = replica.address;
    this.#requests.pipe<Writable>(call);
    this.#progress();
    return replies;
  }

  async #readReplies(start: pb.StreamStart): Promise<void> {
    try {
      const replies = await this.#connection.firstAnswer((replica) => this.#open(replica, start));
      for await (const reply of replies) await this.#receive(reply);
      if (this.#state !== "ended" || this.#acknowledgedBytes < this.#writtenBytes) {
        const last = this.#result?.stream && this.#result;
        this.#fail(last ? idled(this.#where, last.counts.messages) : hungUp(this.#where));
      }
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
    this.#call?.cancel();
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
    const address = this.#address; // until there is one, each attempt has its own limit
    if (address && this.#waiters.size > 0 && !this.#inCallback) {
      this.#patience = setTimeout(() => this.#fail(timedOut(address)), this.#connection.timeoutMs);
    }
  }
}

async function agreement(
  call: Call,
  replies: AsyncIterator<unknown>,
  replica: Replica,
  timeoutMs: number,
): Promise<void> {
  let late = false;
  const limit = setTimeout(() => {
    late = true;
    call.cancel();
  }, timeoutMs);
  const first = await replies
    .next()
    .catch((error: ServiceError) => {
      throw late ? timedOut(replica.address) : replica.failure(error);
    })
    .finally(() => clearTimeout(limit));
  if (first.done) throw hungUp(replica.address);
}
