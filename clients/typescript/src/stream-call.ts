/** The client's side of ValidateStream. */

import { PassThrough, type Writable } from "node:stream";
import { types } from "node:util";
import type { ClientDuplexStream, ServiceError } from "@grpc/grpc-js";
import type { Channel } from "./channel";
import type { Connection, Replica } from "./connection";
import { ending } from "./ending";
import { closed, hungUp, idled, timedOut } from "./errors";
import type * as pb from "./generated/wirevet/v1/validation";
import { encode } from "./json";
import type { EndOptions, StreamOptions } from "./options";
import { readResult, readVerdict } from "./replies";
import type { Result, StreamVerdict, Verdict } from "./results";
import type { Stream } from "./stream";
import { responsiveTimeout } from "./timers";

const MAX_DATA_BYTES = 256 * 1024;
const MAX_UNACKNOWLEDGED_BYTES = 4 * MAX_DATA_BYTES;
// How long an abandoned run may take to deliver what was written, before its call is cancelled.
const ABANDON_MS = 1_000;
// A write that comes this long after the last request waits, briefly, until it has been sent.
const QUIET_MS = 1_000;
const HANDOVER_MS = 250;
const NEWLINE = Buffer.from("\n");

type Call = ClientDuplexStream<pb.ValidateStreamRequest, pb.ValidateStreamResponse>;

/** One open stream: it sends writes with backpressure, and reads the replies as they come. */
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
  #flushedAt = performance.now();
  #cancelTimeout = () => {};
  #stopMonitoring = () => {};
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
    const finish = () => this.close();
    connection.calls.add(finish);
    this.#reading = this.#readReplies(start).finally(() => connection.calls.delete(finish));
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

  async stall(silentSeconds: number, { oneShot = false } = {}): Promise<void> {
    this.#requireOpen();
    this.#flush();
    this.#requests.write({ stall: { silentSeconds, oneShot } });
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
      const giveUp = () => this.#fail(closed(this.#where, "stream"));
      void this.#reading.then(responsiveTimeout(ABANDON_MS, giveUp));
    }
    // Not #reading, which an onVerdict that awaits close() would hold up for ever.
    if (!this.#inCallback || this.#state === "ended") {
      await this.#waitUntil(() => this.#finished).catch(() => {});
    }
  }

  /** Queues before it waits, so that writes keep their order even when nobody awaits them. */
  async #queue(data: Uint8Array): Promise<void> {
    this.#requireOpen();
    // One request a line is many times slower, so the writes of one turn travel together.
    if (this.#unsent.push(data) === 1) setImmediate(() => this.#flush());
    this.#writtenBytes += data.length;
    const written = this.#writtenBytes;
    // A producer that computes between writes never lets the event loop turn. Without this wait
    // nothing would be sent, and the service would end the stream as idle.
    if (performance.now() - this.#flushedAt > QUIET_MS) {
      let late = false;
      const cancel = responsiveTimeout(HANDOVER_MS, () => {
        late = true;
        this.#wakeWaiters();
      });
      await this.#waitUntil(() => late || this.#acknowledgedBytes >= written).finally(cancel);
    }
    await this.#waitUntil(() => this.#acknowledgedBytes >= written - MAX_UNACKNOWLEDGED_BYTES);
  }

  #flush(): void {
    const data = Buffer.concat(this.#unsent);
    this.#unsent = [];
    this.#flushedAt = performance.now();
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

  /** No data is sent until the replica has acknowledged, so until then a retry is safe. */
  async #open(replica: Replica, channel: Channel, start: pb.StreamStart) {
    if (this.#failure) throw this.#failure.error;
    const call = channel.stub.validateStream(replica.metadata());
    const replies: AsyncIterableIterator<pb.ValidateStreamResponse> = call[Symbol.asyncIterator]();
    this.#call = call;
    call.on("error", (error: ServiceError) => {
      // Node's own errors, which have no status, only follow a failure that is already noted.
      if (this.#address && this.#call === call && "details" in error) {
        this.#fail(replica.failure(error));
      }
    });
    call.write({ start });
    call.write({ data: Buffer.alloc(0) }); // data is acknowledged; the start is not
    await firstReply(call, replies, replica, this.#connection.timeoutMs);
    this.#stopMonitoring = channel.monitor(() => this.#fail(timedOut(replica.address)));
    this.#address = replica.address;
    this.#requests.pipe<Writable>(call);
    this.#progress();
    return replies;
  }

  async #readReplies(start: pb.StreamStart): Promise<void> {
    try {
      const replies = await this.#connection.withFailover((...via) => this.#open(...via, start));
      for await (const reply of replies) await this.#receive(reply);
      if (this.#state !== "ended" || this.#acknowledgedBytes < this.#writtenBytes) {
        const last = this.#result?.stream && this.#result;
        this.#fail(last ? idled(this.#where, last.counts.messages) : hungUp(this.#where));
      }
    } catch (error) {
      this.#fail(error);
    }
    this.#stopMonitoring();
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

  /** Only the first failure is kept: later ones follow from it. */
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

  #wakeWaiters(): void {
    for (const check of this.#waiters) check();
    if (this.#waiters.size === 0) this.#cancelTimeout();
  }

  /** Wakes the waiters and restarts the timeout, which does not run during onVerdict. */
  #progress(): void {
    this.#wakeWaiters();
    this.#cancelTimeout();
    const address = this.#address; // until there is one, each attempt has its own limit
    if (address && this.#waiters.size > 0 && !this.#inCallback) {
      const expire = () => this.#fail(timedOut(address));
      this.#cancelTimeout = responsiveTimeout(this.#connection.timeoutMs, expire);
    }
  }
}

async function firstReply(
  call: Call,
  replies: AsyncIterator<unknown>,
  replica: Replica,
  timeoutMs: number,
): Promise<void> {
  let late = false;
  const cancelTimeout = responsiveTimeout(timeoutMs, () => {
    late = true;
    call.cancel();
  });
  const first = await replies
    .next()
    .catch((error: ServiceError) => {
      throw late ? timedOut(replica.address) : replica.failure(error);
    })
    .finally(cancelTimeout);
  if (first.done) throw hungUp(replica.address);
}
