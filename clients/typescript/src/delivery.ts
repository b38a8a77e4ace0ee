/** The entry point of the delivery thread, which goes on working while the producer computes. */

import { workerData } from "node:worker_threads";
import { MAX_RESPONSE_BYTES } from "./channel";
import { Connection } from "./connection";
import type {
  Command,
  DeliveryEvent,
  DeliverySettings,
  Settled,
  WorkerData,
} from "./delivery-protocol";
import { ClientError, describe } from "./errors";
import * as pb from "./generated/wirevet/v1/validation";
import { type Batch, Outbox } from "./outbox";
import { readVerdict } from "./replies";
import { DamagedFileError, SCAN_INTERVAL_MS, Spool, type SpooledBatch } from "./spool";

const FIRST_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 2_000;
const MAX_RETRY_AFTER_MS = 60_000;
const NEVER = Number.POSITIVE_INFINITY;

type Outcome = Pick<Settled, "counts" | "verdicts" | "dropReason" | "dropDetail">;

/** Sends the spool's batches and then the outbox's, one at a time, retrying under the same id. */
class DeliveryWorker {
  readonly #connection: Connection;
  readonly #outbox = new Outbox();
  readonly #spool: Spool | undefined;
  /** The post numbers of this client's spooled batches, by batch id. */
  readonly #onDisk = new Map<string, number[]>();
  /** For the newest batch at the time of each pending flush, that flush's id. */
  readonly #flushes = new Map<number, number>();
  #backoffMs = FIRST_BACKOFF_MS;
  #retryAt = 0;
  #spillAt = 0;
  #scanAt = 0;
  #state: "running" | "closing" | "closing in an outage" | "closed" = "running";
  #wake = () => {};

  constructor(
    readonly settings: DeliverySettings,
    readonly emit: (event: DeliveryEvent) => void,
  ) {
    this.#connection = new Connection(settings.connection);
    this.#spool = settings.spool ? new Spool(settings.spool, settings.maxSpoolBytes) : undefined;
  }

  receive(command: Command): void {
    if (Array.isArray(command)) {
      if (this.#outbox.add(command)) this.#wake();
      return;
    }
    this.#outbox.sealAll();
    this.#scan();
    if (command.kind === "flush") {
      this.#flushes.set(this.#outbox.newestSerial, command.id);
    } else {
      if (this.#state === "running") this.#state = "closing";
      this.#retryAt = 0;
      setTimeout(() => this.#close(), command.timeoutMs);
    }
    this.#wake();
  }

  async run(): Promise<void> {
    while (this.#state !== "closed") {
      try {
        await this.#step();
      } catch (error) {
        if (!(error instanceof ClientError)) throw error;
        this.#backOff(error);
      }
      this.#answerWaiters();
    }
  }

  /** Does the first task whose time has come, or sleeps until there is one. */
  async #step(): Promise<void> {
    const now = performance.now();
    const [batch] = this.#outbox.batches;
    const spool = this.#spool;
    const spooled = spool?.waiting[0];
    const dueAt = batch?.dueAt ?? NEVER;
    const heldUp = now < this.#retryAt || (spooled && this.#isHalfFull());
    const spillAt = spool && heldUp ? Math.max(dueAt, this.#spillAt) : NEVER;
    const sendAt = Math.max(spooled ? 0 : dueAt, this.#retryAt);
    const scanAt = spool && !spooled ? this.#scanAt : NEVER;

    if (spillAt <= now) return this.#spill();
    if (scanAt <= now) return this.#scan();
    if (sendAt <= now && spooled) return this.#deliverSpooled(spool, spooled);
    if (sendAt <= now && batch) return this.#deliverQueued(batch);
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      const next = Math.min(spillAt, sendAt, scanAt);
      if (next !== NEVER) timer = setTimeout(resolve, next - now);
    });
    clearTimeout(timer);
  }

  #isHalfFull(): boolean {
    const { maxQueuedMessages, maxQueuedBytes } = this.settings;
    return 2 * this.#outbox.messages > maxQueuedMessages || 2 * this.#outbox.bytes > maxQueuedBytes;
  }

  #answerWaiters(): void {
    const backlog = Boolean(this.#spool?.waiting.length);
    const oldest = this.#outbox.batches[0]?.serial ?? NEVER;
    for (const [serial, id] of this.#flushes) {
      if (backlog || oldest <= serial) break;
      this.#flushes.delete(serial);
      this.emit({ kind: "flushed", id });
    }
    // Once everything is in the spool, one failed attempt is reason enough to stop waiting.
    const done = this.#state === "closing" ? !backlog : this.#state === "closing in an outage";
    if (done && oldest === NEVER) this.#close();
  }

  #close(): void {
    if (this.#state === "closed") return;
    this.#spill();
    this.#state = "closed";
    this.emit({ kind: "closed" });
  }

  async #deliverQueued(batch: Batch): Promise<void> {
    this.#outbox.seal(batch);
    const outcome = await this.#send(this.#request(batch)).catch((error) => this.#refused(error));
    this.#outbox.shift();
    this.#settle("queued", batch.numbers, batch.bytes, outcome);
  }

  async #deliverSpooled(spool: Spool, batch: SpooledBatch): Promise<void> {
    const numbers = this.#onDisk.get(batch.id);
    const settle = (outcome: Outcome) =>
      this.#settle(numbers ? "spooled" : "recovered", numbers ?? [], 0, outcome);
    try {
      const request = spool.read(batch);
      if (request) {
        const outcome = await this.#send(request).catch((error) => {
          if (error?.code !== "PERMISSION_DENIED") return this.#refused(error);
          // Another client's token may be allowed to write as this source.
          throw new Error(`${describe(error)} The batch stays in the spool`);
        });
        if (this.#state === "closed") return; // it stays counted as spooled, so it stays on disk
        settle(outcome);
      }
      spool.remove(batch);
    } catch (error) {
      if (error instanceof ClientError) throw error;
      if (error instanceof DamagedFileError) {
        settle(dropped("damaged", error));
      } else {
        spool.skip(batch);
        this.#warnOfSpool(error);
      }
    }
    this.#onDisk.delete(batch.id);
    spool.waiting.shift();
  }

  #request({ contract, messages: rawMessages, id: batchId }: Batch): pb.ValidateRequest {
    const { source, release } = this.settings;
    return pb.ValidateRequest.create({ contract, source, release, rawMessages, batchId });
  }

  async #send(request: pb.ValidateRequest): Promise<Outcome> {
    const reply = await this.#connection.unary<pb.ValidateResponse>((stub, ...rest) =>
      stub.validate({ ...request, maxResponseBytes: MAX_RESPONSE_BYTES }, ...rest),
    );
    this.#backoffMs = FIRST_BACKOFF_MS;
    return {
      counts: pb.Counts.create(reply.counts),
      verdicts: reply.verdicts.map(readVerdict),
      dropReason: "unanswered",
      dropDetail: "it got no verdict",
    };
  }

  /** Throws the error again if a retry may succeed. */
  #refused(error: unknown): Outcome {
    // With a spool, messages can wait until a wrong token is corrected.
    const waits = (each: ClientError) => this.#spool && each.code === "UNAUTHENTICATED";
    if (error instanceof ClientError && (error.retryable || waits(error))) throw error;
    return dropped("refused", error);
  }

  #settle(from: Settled["from"], numbers: number[], bytes: number, outcome: Outcome): void {
    // The position in a batch means nothing to a producer, which never sees the batches.
    for (const verdict of outcome.verdicts) verdict.line = numbers[verdict.line - 1] ?? 0;
    this.emit({ kind: "settled", from, messages: numbers.length, bytes, ...outcome });
  }

  #backOff(error: ClientError): void {
    const text = `${error.message} Posted messages wait for a retry.`;
    this.emit({ kind: "warning", topic: "retry", text });
    let delayMs = Math.min(Math.max(error.retryAfterMs ?? 0, 1), MAX_RETRY_AFTER_MS);
    if (error.retryAfterMs === null) {
      delayMs = this.#backoffMs * (0.5 + Math.random() / 2);
      this.#backoffMs = Math.min(2 * this.#backoffMs, MAX_BACKOFF_MS);
      if (this.#state === "closing") this.#state = "closing in an outage";
    }
    this.#retryAt = performance.now() + delayMs;
  }

  /** Moves the batches that are due to the spool, as far as it takes them. */
  #spill(): void {
    const now = performance.now();
    for (const batch of [...this.#outbox.batches]) {
      if (!this.#spool || batch.dueAt > now) return;
      this.#outbox.seal(batch);
      try {
        this.#spool.add(this.#request(batch));
      } catch (error) {
        this.#spillAt = now + MAX_BACKOFF_MS;
        this.#warnOfSpool(`${describe(error)}; posted messages stay in memory`);
        return;
      }
      this.#outbox.shift();
      this.#onDisk.set(batch.id, batch.numbers);
      this.emit({ kind: "spooled", messages: batch.numbers.length, bytes: batch.bytes });
    }
  }

  #scan(): void {
    this.#scanAt = performance.now() + SCAN_INTERVAL_MS;
    try {
      this.#spool?.scan();
    } catch (error) {
      this.#warnOfSpool(error);
    }
  }

  #warnOfSpool(error: unknown): void {
    const text = `the spool ${this.settings.spool}: ${describe(error)}`;
    this.emit({ kind: "warning", topic: "spool", text });
  }
}

function dropped(dropReason: string, error: unknown): Outcome {
  return { counts: pb.Counts.create(), verdicts: [], dropReason, dropDetail: describe(error) };
}

const { settings, port, closed } = workerData as WorkerData;
const worker = new DeliveryWorker(settings, (event) => {
  if (Atomics.load(closed, 0)) return; // the producer has counted the rest as dropped or spooled
  port.postMessage(event);
  if (event.kind !== "closed") return;
  Atomics.store(closed, 0, 1);
  Atomics.notify(closed, 0);
});
port.on("message", (command: Command) => worker.receive(command));
void worker.run();
