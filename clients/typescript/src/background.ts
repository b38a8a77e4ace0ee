/** Background mode: a worker thread delivers posted messages, so that the producer never waits. */

import { accessSync, constants, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import {
  MessageChannel,
  type MessagePort,
  receiveMessageOnPort,
  Worker,
} from "node:worker_threads";
import { MAX_REQUEST_BYTES } from "./channel";
import type { ConnectionSettings } from "./connection";
import type {
  Command,
  DeliveryEvent,
  DeliverySettings,
  Settled,
  WorkerData,
} from "./delivery-protocol";
import { describe } from "./errors";
import { serialise } from "./json";
import type { ClientOptions } from "./options";
import type { Stats } from "./results";
import { responsiveTimeout } from "./timers";
import { callSafely, ThrottledLog } from "./warnings";

export const CLOSE_MS = 5_000;
// After its timeout, the thread may still have to start, or to write the queue to the spool.
const CLOSE_GRACE_MS = 10_000;
const MAX_MESSAGE_BYTES = MAX_REQUEST_BYTES - 64 * 1024; // the request has other fields too
const POSTS_BETWEEN_POLLS = 256;

const running = new Set<BackgroundSender>();
let exiting = false;

/**
 * The producer's side of `post`, `flush` and `close`: it bounds the queue and keeps the counts.
 * It can poll the thread's events, so none of this depends on the event loop turning.
 */
export class BackgroundSender {
  readonly #settings: DeliverySettings;
  readonly #log: ThrottledLog;
  readonly #onVerdict: ClientOptions["onVerdict"];
  readonly #counts = { posted: 0, accepted: 0, rejected: 0, ignored: 0, dropped: 0 };
  readonly #held = { queued: 0, spooled: 0, recovered: 0 };
  readonly #dropReasons: Record<string, number> = {};
  readonly #flushes = new Map<number, (done: boolean) => void>();
  readonly #closed = new Int32Array(new SharedArrayBuffer(4));
  #thread: { worker: Worker; port: MessagePort } | undefined;
  #queuedBytes = 0;
  #lastFlush = 0;
  #polling = false;
  #closing: Promise<void> | undefined;
  #onStopped = () => {};
  /** Why the thread has ended, once it has. */
  #stopped: string | undefined;

  constructor(connection: ConnectionSettings, address: string, options: ClientOptions) {
    for (const name of ["onVerdict", "onWarning"] as const) {
      if (options[name] !== undefined && typeof options[name] !== "function") {
        throw new TypeError(`${name} must be a function.`);
      }
    }
    this.#settings = {
      connection,
      source: options.source ?? "",
      release: options.release ?? "",
      maxQueuedMessages: limit(options, "maxQueuedMessages", 100_000),
      maxQueuedBytes: limit(options, "maxQueuedBytes", 64 * 1024 * 1024),
      maxSpoolBytes: limit(options, "maxSpoolBytes", 256 * 1024 * 1024),
      spool: options.spool ? usableFolder(options.spool) : undefined,
    };
    this.#log = new ThrottledLog(address, options.onWarning);
    this.#onVerdict = options.onVerdict;
    // Now, since a listener that a first post added during the exit would never be called.
    if (!process.listeners("exit").includes(closeAllAtExit)) process.on("exit", closeAllAtExit);
    // What an earlier process left is delivered even if nothing is posted.
    if (this.#settings.spool) this.#start();
  }

  post(message: unknown, contract: unknown): void {
    if (this.#counts.posted % POSTS_BETWEEN_POLLS === 0) this.#poll();
    let data: string | Uint8Array;
    try {
      data = serialise(message); // now, as the producer may go on to change the message
    } catch (error) {
      this.refuse("unserialisable", describe(error));
      return;
    }
    const bytes = Buffer.byteLength(data);
    if (!this.#hasRoom(bytes)) this.#poll();
    if (typeof contract !== "string") {
      this.refuse("refused", "the contract must be given by name");
    } else if (bytes > MAX_MESSAGE_BYTES) {
      this.refuse("too_large", "no request can hold it");
    } else if (this.#closing || exiting) {
      this.refuse("closed", exiting ? "the process is exiting" : "the client is closed");
    } else if (!this.#hasRoom(bytes)) {
      this.refuse("queue_full", "the service is down or too slow");
    } else if (!this.#start()) {
      this.refuse("undelivered", `${this.#stopped}`);
    } else {
      this.#held.queued++;
      this.#queuedBytes += bytes;
      this.#command([++this.#counts.posted, contract, data]);
    }
  }

  stats(): Stats {
    this.#poll();
    return { ...this.#counts, ...this.#held, dropReasons: { ...this.#dropReasons } };
  }

  flush(timeoutMs: number): Promise<boolean> {
    if (!this.#thread)
      return Promise.resolve(!this.#held.spooled && !this.#dropReasons.undelivered);
    const id = ++this.#lastFlush;
    return new Promise((done) => {
      const answer = (delivered: boolean) => {
        this.#flushes.delete(id);
        cancel();
        done(delivered);
      };
      const cancel = responsiveTimeout(timeoutMs, () => answer(false));
      this.#flushes.set(id, answer);
      this.#command({ kind: "flush", id });
    });
  }

  close(timeoutMs: number): Promise<void> {
    this.#closing ??= new Promise((done) => {
      if (!this.#thread) {
        this.#stop("the client closed");
        return done();
      }
      const cancel = responsiveTimeout(timeoutMs + CLOSE_GRACE_MS, () => this.#stopUnanswered());
      this.#onStopped = () => {
        cancel();
        done();
      };
      this.#command({ kind: "close", timeoutMs });
    });
    return this.#closing;
  }

  /** The first half of closing at exit, where only synchronous code runs. */
  beginExit(): void {
    this.#command({ kind: "close", timeoutMs: CLOSE_MS });
  }

  finishExit(deadline: number): void {
    if (!this.#thread) return;
    Atomics.wait(this.#closed, 0, 0, deadline - performance.now());
    this.#polling = false; // a callback may have called process.exit()
    this.#stopUnanswered();
  }

  #hasRoom(bytes: number): boolean {
    const { maxQueuedMessages, maxQueuedBytes } = this.#settings;
    return this.#held.queued < maxQueuedMessages && this.#queuedBytes + bytes <= maxQueuedBytes;
  }

  /** Returns whether the thread is running. */
  #start(): boolean {
    if (this.#thread || this.#stopped) return Boolean(this.#thread);
    const failed = (error: unknown) => this.#stop(`the delivery thread failed: ${describe(error)}`);
    try {
      const file = join(__dirname, "delivery.js");
      accessSync(file); // a bundler may have left it out
      const { port1: port, port2 } = new MessageChannel();
      const workerData: WorkerData = {
        settings: this.#settings,
        port: port2,
        closed: this.#closed,
      };
      // The producer's own flags, such as --input-type, need not suit this file.
      const worker = new Worker(file, { workerData, transferList: [port2], execArgv: [] });
      worker.on("error", (error) => {
        this.#poll();
        failed(error);
      });
      port.on("message", (event: DeliveryEvent) => this.#receive(event));
      // Neither keeps the process alive: what is left is flushed at exit.
      worker.unref();
      port.unref();
      this.#thread = { worker, port };
      running.add(this);
    } catch (error) {
      failed(error);
    }
    return Boolean(this.#thread);
  }

  #command(command: Command): void {
    this.#thread?.port.postMessage(command);
  }

  #poll(): void {
    if (this.#polling) return; // a callback is posting, or reading the stats
    this.#polling = true;
    while (this.#thread) {
      const next = receiveMessageOnPort(this.#thread.port);
      if (!next) break;
      this.#receive(next.message);
    }
    this.#polling = false;
  }

  #receive(event: DeliveryEvent): void {
    if (this.#stopped) return;
    if (event.kind === "settled") {
      this.#settle(event);
    } else if (event.kind === "spooled") {
      this.#held.queued -= event.messages;
      this.#held.spooled += event.messages;
      this.#queuedBytes -= event.bytes;
    } else if (event.kind === "warning") {
      this.#log.warn(event.topic, event.text);
    } else if (event.kind === "flushed") {
      for (const [id, answer] of this.#flushes) if (id <= event.id) answer(true);
    } else {
      this.#stop("no reply had come when the client closed");
    }
  }

  #settle({ from, messages, bytes, counts, verdicts, dropReason, dropDetail }: Settled): void {
    if (from === "recovered") {
      this.#held.recovered += counts.messages;
      const lost = `another process's batch is lost: ${dropDetail}`;
      if (counts.messages === 0) this.#log.warn(dropReason, lost);
    } else {
      this.#held[from] -= messages;
      this.#queuedBytes -= bytes;
      this.#counts.accepted += counts.accepted;
      this.#counts.rejected += counts.rejected;
      this.#counts.ignored += counts.ignored;
      this.#drop(messages - counts.messages, dropReason, dropDetail);
    }
    for (const verdict of verdicts) {
      if (verdict.status !== "accepted") this.#log.notAccepted(verdict);
      callSafely(
        () => this.#onVerdict?.(verdict),
        (error) => this.#log.warn("callback", `onVerdict failed: ${describe(error)}`),
      );
    }
  }

  /** Counts a message that never enters the queue. */
  refuse(reason: string, detail: string): void {
    this.#counts.posted++;
    this.#drop(1, reason, detail);
  }

  #drop(count: number, reason: string, detail: string): void {
    if (count <= 0) return;
    this.#counts.dropped += count;
    this.#dropReasons[reason] = (this.#dropReasons[reason] ?? 0) + count;
    this.#log.dropped(count, reason, detail);
  }

  /** Reads what the thread has sent, and stops even if "closed" is not among it. */
  #stopUnanswered(): void {
    this.#poll();
    this.#stop("the delivery thread did not finish in time");
  }

  #stop(why: string): void {
    if (this.#stopped) return;
    this.#stopped = why;
    running.delete(this);
    this.#thread?.port.close();
    void this.#thread?.worker.terminate();
    this.#thread = undefined;
    const { queued } = this.#held;
    this.#held.queued = this.#queuedBytes = 0;
    this.#drop(queued, "undelivered", why);
    this.#log.totals(this.stats());
    for (const answer of this.#flushes.values()) answer(false);
    this.#onStopped();
  }
}

/** This runs after `process.exit()` and an uncaught exception too, while threads still work. */
function closeAllAtExit(): void {
  exiting = true;
  const deadline = performance.now() + CLOSE_MS + CLOSE_GRACE_MS;
  for (const sender of running) sender.beginExit();
  for (const sender of running) sender.finishExit(deadline);
}

function limit(options: ClientOptions, name: `max${string}` & keyof ClientOptions, usual: number) {
  const value = options[name] ?? usual;
  if (typeof value === "number" && value >= 1) return value;
  throw new TypeError(`${name} must be a positive number; found ${value}.`);
}

function usableFolder(path: string): string {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    accessSync(path, constants.R_OK | constants.W_OK);
    return resolve(path);
  } catch (error) {
    throw new TypeError(`Cannot use the spool ${path}: ${(error as NodeJS.ErrnoException).code}.`);
  }
}
