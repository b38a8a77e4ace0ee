import { randomUUID } from "node:crypto";
import { bearerToken, readTls } from "./access";
import { BackgroundSender, CLOSE_MS } from "./background";
import { MAX_RESPONSE_BYTES } from "./channel";
import { Connection } from "./connection";
import { describe, noMessage } from "./errors";
import * as pb from "./generated/wirevet/v1/validation";
import {
  type IncidentList,
  type IncidentOptions,
  type Mute,
  type Muted,
  type MuteOptions,
  readIncident,
  readMute,
  type UnmuteOptions,
} from "./incidents";
import { encode } from "./json";
import {
  type BatchOptions,
  type ClientOptions,
  type FlushOptions,
  type HistoryOptions,
  type PostOptions,
  requireKnown,
  type StreamOptions,
  type ValidateOptions,
  type WatchOptions,
} from "./options";
import { readContract, readHealth, readHistory, readResult, readVerdict } from "./replies";
import type { ContractInfo, Health, HistoryPoint, Result, Stats, Verdict } from "./results";
import type { Stream } from "./stream";
import { StreamCall } from "./stream-call";
import { MAX_TIMEOUT_MS } from "./timers";
import { watchHealth } from "./watch";

/** Sends messages to a running `wirevet serve`. It connects on first use, and again as needed. */
export class Client {
  readonly #connection: Connection;
  readonly #sender: BackgroundSender;
  readonly #source: string | undefined;
  readonly #release: string | undefined;
  readonly #contract: string | undefined;

  /** `address` is HOST:PORT, or several replicas to fail over between: an array, or with commas. */
  constructor(address: string | readonly string[], options: ClientOptions = {}) {
    requireKnown(options, [
      ...(["source", "release", "contract", "timeoutMs", "token"] as const),
      ...(["tls", "tlsCa", "tlsClientCert", "tlsClientKey", "onVerdict", "onWarning"] as const),
      ...(["maxQueuedMessages", "maxQueuedBytes", "spool", "maxSpoolBytes"] as const),
    ]);
    const settings = {
      address: String(address),
      tls: readTls(options),
      token: bearerToken(options.token),
      timeoutMs: options.timeoutMs ?? 10_000,
    };
    this.#connection = new Connection(settings);
    this.#sender = new BackgroundSender(settings, this.#connection.address, options);
    this.#source = options.source;
    this.#release = options.release;
    this.#contract = options.contract;
  }

  /** Checks one message: JSON text as bytes or a string, or a value to serialise. */
  async validate(message: unknown, options: ValidateOptions = {}): Promise<Verdict> {
    requireKnown(options, ["contract", "dryRun", "convertTo"]);
    const { verdicts } = await this.validateBatch([message], { ...options, allVerdicts: true });
    if (!verdicts[0]) throw noMessage(this.#connection.address);
    return verdicts[0];
  }

  /** Checks up to 10,000 messages in one call. With a `batchId`, a retry counts once. */
  async validateBatch(messages: readonly unknown[], options: BatchOptions = {}): Promise<Result> {
    requireKnown(options, [
      ...(["contract", "dryRun", "allVerdicts", "wholeStream", "batchId"] as const),
      "convertTo",
    ]);
    const { convertTo } = options;
    if (convertTo !== undefined && convertTo !== convertTo >>> 0) {
      throw new TypeError(`convertTo must be the number of a version; found ${convertTo}.`);
    }
    if (!Array.isArray(messages)) {
      throw new TypeError("A batch is an array of messages; for one message, use validate().");
    }
    const request = pb.ValidateRequest.create({
      ...this.#settings(options),
      wholeStream: options.wholeStream ?? false,
      batchId: options.batchId || (options.dryRun ? "" : randomUUID()), // failing over is a retry
      maxResponseBytes: MAX_RESPONSE_BYTES,
      convertTo,
      rawMessages: Array.from(messages, encode),
    });
    const reply = await this.#connection.unary<pb.ValidateResponse>((stub, ...rest) =>
      stub.validate(request, ...rest),
    );
    return readResult(reply, reply.verdicts.map(readVerdict));
  }

  /** Queues a message for the delivery thread. Never waits and never throws. */
  post(message: unknown, options?: PostOptions): void {
    try {
      if (options !== undefined) requireKnown(options, ["contract"]);
      this.#sender.post(message, options?.contract ?? this.#contract ?? "");
    } catch (error) {
      this.#sender.refuse("refused", describe(error));
    }
  }

  /** What has become of the posted messages so far. */
  get stats(): Stats {
    return this.#sender.stats();
  }

  /** Waits until the queue and the spool have been delivered. False if time ran out first. */
  async flush(options: FlushOptions = {}): Promise<boolean> {
    requireKnown(options, ["timeoutMs"]);
    return this.#sender.flush(flushTimeout(options));
  }

  /** Opens one run, which holds the process open until its `end` or `close`. */
  stream(options: StreamOptions = {}): Stream {
    requireKnown(options, [
      ...(["contract", "dryRun", "allVerdicts", "replay", "onVerdict"] as const),
      ...(["streamId", "group", "groupState"] as const),
    ]);
    const start = {
      ...this.#settings(options),
      replay: options.replay ?? false,
      streamId: options.streamId ?? "",
      group: options.group ?? "",
      groupState: options.groupState ?? new Uint8Array(),
      tools: new Map(),
    };
    return new StreamCall(this.#connection, start, options.onVerdict);
  }

  /** The health of all sources. */
  async health(): Promise<Health> {
    const reply = await this.#connection.unary<pb.GetHealthResponse>((stub, ...rest) =>
      stub.getHealth({}, ...rest),
    );
    return readHealth(reply.health);
  }

  /** Each indicator's points, oldest first. */
  async history(options: HistoryOptions = {}): Promise<Record<string, HistoryPoint[]>> {
    requireKnown(options, ["seconds"]);
    const { seconds = 86_400 } = options;
    if (!(typeof seconds === "number" && seconds > 0)) {
      throw new TypeError(`seconds must be a positive number; found ${seconds}.`);
    }
    const request = { seconds: Math.min(Math.ceil(seconds), 2 ** 32 - 1) };
    const reply = await this.#connection.unary<pb.GetHistoryResponse>((stub, ...rest) =>
      stub.getHistory(request, ...rest),
    );
    return readHistory(reply);
  }

  /** Yields the health now and after each change. Throws when the service goes away. */
  watchHealth(options: WatchOptions = {}): AsyncGenerator<Health, void> {
    requireKnown(options, ["signal"]);
    return watchHealth(this.#connection, options.signal);
  }

  /** The open incidents, then the closed ones. */
  async incidents(options: IncidentOptions = {}): Promise<IncidentList> {
    requireKnown(options, ["id", "source", "indicator", "maxClosed"]);
    const request = pb.ListIncidentsRequest.create(options);
    const reply = await this.#connection.unary<pb.ListIncidentsResponse>((stub, ...rest) =>
      stub.listIncidents(request, ...rest),
    );
    return { incidents: reply.incidents.map(readIncident), closed_omitted: reply.closedOmitted };
  }

  /** The mutes in force. */
  async mutes(): Promise<Mute[]> {
    const reply = await this.#connection.unary<pb.ListMutesResponse>((stub, ...rest) =>
      stub.listMutes({}, ...rest),
    );
    return reply.mutes.map(readMute);
  }

  /** Silences a source, an indicator or both. A token needs the right "mute". */
  async mute(options: MuteOptions): Promise<Muted> {
    requireKnown(options, ["source", "indicator", "seconds", "reason"]);
    const request = pb.MuteRequest.create(options);
    const reply = await this.#connection.unary<pb.MuteResponse>((stub, ...rest) =>
      stub.mute(request, ...rest),
    );
    return { mute: readMute(reply.mute), warning: reply.warning };
  }

  /** Lifts mutes, and returns them. */
  async unmute(options: UnmuteOptions): Promise<Mute[]> {
    requireKnown(options, ["id", "source", "indicator", "all"]);
    const request = pb.UnmuteRequest.create(options);
    const reply = await this.#connection.unary<pb.UnmuteResponse>((stub, ...rest) =>
      stub.unmute(request, ...rest),
    );
    return reply.mutes.map(readMute);
  }

  /** The contracts in force. */
  async contracts(): Promise<ContractInfo[]> {
    const reply = await this.#connection.unary<pb.ListContractsResponse>((stub, ...rest) =>
      stub.listContracts({}, ...rest),
    );
    return reply.contracts.map((contract) => readContract(contract));
  }

  /** One contract, with its files. */
  async contract(name: string): Promise<ContractInfo> {
    const reply = await this.#connection.unary<pb.GetContractResponse>((stub, ...rest) =>
      stub.getContract({ name }, ...rest),
    );
    return readContract(reply.contract, reply.files);
  }

  /**
   * Flushes what was posted, and spools or drops the rest. Lets calls in flight finish, cuts off
   * open streams, stops watches, and disconnects.
   */
  async close(options?: FlushOptions): Promise<void> {
    await Promise.all([this.#sender.close(flushTimeout(options)), this.#connection.close()]);
  }

  #settings(options: BatchOptions | StreamOptions) {
    return {
      source: this.#source ?? "",
      release: this.#release ?? "",
      contract: options.contract ?? this.#contract ?? "",
      dryRun: options.dryRun ?? false,
      allVerdicts: options.allVerdicts ?? false,
    };
  }
}

function flushTimeout(options: FlushOptions | undefined): number {
  const timeoutMs = options?.timeoutMs ?? CLOSE_MS;
  if (typeof timeoutMs === "number" && timeoutMs >= 0) return Math.min(timeoutMs, MAX_TIMEOUT_MS);
  throw new TypeError(`timeoutMs must be a number from 0; found ${timeoutMs}.`);
}
