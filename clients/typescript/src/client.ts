import { randomUUID } from "node:crypto";
import { bearerToken, channelCredentials } from "./access";
import { Connection } from "./connection";
import { noMessage } from "./errors";
import * as pb from "./generated/wirevet/v1/validation";
import { encode } from "./json";
import {
  type BatchOptions,
  type ClientOptions,
  type HistoryOptions,
  requireKnown,
  type StreamOptions,
  type ValidateOptions,
  type WatchOptions,
} from "./options";
import { readContract, readHealth, readHistory, readResult, readVerdict } from "./replies";
import type { ContractInfo, Health, HistoryPoint, Result, Verdict } from "./results";
import type { Stream } from "./stream";
import { StreamCall } from "./stream-call";
import { watchHealth } from "./watch";

/** Sends messages to a running `wirevet serve`. It connects on first use, and again as needed. */
export class Client {
  readonly #connection: Connection;
  readonly #source: string | undefined;
  readonly #release: string | undefined;
  readonly #contract: string | undefined;

  /** `address` is HOST:PORT, or several replicas to fail over between: an array, or with commas. */
  constructor(address: string | readonly string[], options: ClientOptions = {}) {
    const tls = ["tls", "tlsCa", "tlsClientCert", "tlsClientKey"] as const;
    requireKnown(options, ["source", "release", "contract", "timeoutMs", "token", ...tls]);
    this.#connection = new Connection(
      address,
      channelCredentials(options),
      bearerToken(options.token),
      options.timeoutMs ?? 10_000,
    );
    this.#source = options.source;
    this.#release = options.release;
    this.#contract = options.contract;
  }

  /** Checks one message: JSON text as bytes or a string, or a value to serialise. */
  async validate(message: unknown, options: ValidateOptions = {}): Promise<Verdict> {
    requireKnown(options, ["contract", "dryRun"]);
    const { verdicts } = await this.validateBatch([message], { ...options, allVerdicts: true });
    if (!verdicts[0]) throw noMessage(this.#connection.address);
    return verdicts[0];
  }

  /** Checks up to 10,000 messages in one call. With a `batchId`, a retry counts once. */
  async validateBatch(messages: readonly unknown[], options: BatchOptions = {}): Promise<Result> {
    requireKnown(options, ["contract", "dryRun", "allVerdicts", "wholeStream", "batchId"]);
    if (!Array.isArray(messages)) {
      throw new TypeError("A batch is an array of messages; for one message, use validate().");
    }
    const request = pb.ValidateRequest.create({
      ...this.#settings(options),
      wholeStream: options.wholeStream ?? false,
      batchId: options.batchId || (options.dryRun ? "" : randomUUID()), // failing over is a retry
      rawMessages: Array.from(messages, encode),
    });
    const reply = await this.#connection.unary<pb.ValidateResponse>((stub, ...rest) =>
      stub.validate(request, ...rest),
    );
    return readResult(reply, reply.verdicts.map(readVerdict));
  }

  /** Opens one run, which holds the process open until its `end` or `close`. */
  stream(options: StreamOptions = {}): Stream {
    requireKnown(options, ["contract", "dryRun", "allVerdicts", "replay", "onVerdict"]);
    const start = { ...this.#settings(options), replay: options.replay ?? false };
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

  /** Lets calls in flight finish, cuts off open streams, stops watches, and disconnects. */
  close(): Promise<void> {
    return this.#connection.close();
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
