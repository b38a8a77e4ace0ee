/** The service's addresses: failover between them, timeouts, and closing. */

import {
  type ChannelCredentials,
  type ClientUnaryCall,
  Metadata,
  type ServiceError,
} from "@grpc/grpc-js";
import { channelCredentials, type TlsFiles } from "./access";
import { Channel } from "./channel";
import { allOf, ClientError, ConnectionLostError, closed, fromStatus, timedOut } from "./errors";
import type { ValidationServiceClient } from "./generated/wirevet/v1/validation";
import { MAX_TIMEOUT_MS, responsiveTimeout } from "./timers";

/** Plain data, so that it can be sent to the delivery thread. */
export interface ConnectionSettings {
  /** One address, or several with commas. */
  address: string;
  tls: TlsFiles | null;
  token: string;
  timeoutMs: number;
}

type UnaryCall<Reply> = (
  stub: ValidationServiceClient,
  metadata: Metadata,
  done: (error: ServiceError | null, reply: Reply) => void,
) => ClientUnaryCall;

/** One address of the service. */
export class Replica {
  readonly #connect: () => Channel;
  readonly #token: string;
  #channel: Channel | undefined;

  constructor(
    readonly address: string,
    credentials: ChannelCredentials,
    token: string,
    timeoutMs: number,
  ) {
    this.#connect = () => new Channel(address, credentials, timeoutMs);
    this.#token = token;
  }

  /** The channel for a new call. */
  channel(): Channel {
    if (!this.#channel || this.#channel.retired) this.#channel = this.#connect();
    return this.#channel;
  }

  metadata(): Metadata {
    const metadata = new Metadata();
    if (this.#token) metadata.set("authorization", `Bearer ${this.#token}`);
    return metadata;
  }

  failure(error: ServiceError): ClientError {
    return fromStatus(this.address, error, this.#token);
  }

  close(): void {
    this.#channel?.retire();
  }
}

type Attempt<Reply> = (replica: Replica, channel: Channel) => Promise<Reply>;

function splitAddresses(given: string): string[] {
  const addresses = given.split(",").map((each) => each.trim());
  for (const address of addresses) {
    const port = Number(/^(?!https?:).+:(\d+)$/.exec(address)?.[1]);
    if (!(port >= 1 && port <= 65_535)) {
      throw new TypeError(`The address must be HOST:PORT; found ${JSON.stringify(address)}.`);
    }
  }
  return [...new Set(addresses)];
}

/** Makes calls to whichever replica answers, and ends them when the client closes. */
export class Connection {
  /** All of them, with commas. */
  readonly address: string;
  readonly timeoutMs: number;
  /** How to end each call in progress, since closing a gRPC channel leaves them running. */
  readonly calls = new Set<() => unknown>();
  readonly #replicas: Replica[];
  #lastToAnswer = 0;
  #closing: Promise<void> | undefined;

  constructor({ address, tls, token, timeoutMs }: ConnectionSettings) {
    const credentials = channelCredentials(tls);
    const addresses = splitAddresses(address);
    if (!(Number.isFinite(timeoutMs) && timeoutMs >= 1 && timeoutMs <= MAX_TIMEOUT_MS)) {
      throw new TypeError(`timeoutMs must be from 1 to ${MAX_TIMEOUT_MS}; found ${timeoutMs}.`);
    }
    this.address = addresses.join();
    this.timeoutMs = timeoutMs;
    this.#replicas = addresses.map((each) => new Replica(each, credentials, token, timeoutMs));
  }

  requireOpen(): void {
    if (this.#closing) throw closed(this.address, "client");
  }

  /** Every call starts here. Each address is tried once, beginning with the last to answer. */
  async withFailover<Reply>(ask: Attempt<Reply>): Promise<Reply> {
    this.requireOpen();
    const all = this.#replicas;
    const failures: ClientError[] = [];
    for (const replica of [...all.slice(this.#lastToAnswer), ...all.slice(0, this.#lastToAnswer)]) {
      try {
        const reply = await attempt(replica, ask).catch((error) => {
          // It may have been closed long ago, unnoticed by a producer that was computing.
          if (error instanceof ConnectionLostError) return attempt(replica, ask);
          throw error;
        });
        this.#lastToAnswer = all.indexOf(replica);
        return reply;
      } catch (error) {
        if (!(error instanceof ClientError && error.retryable)) throw error;
        failures.push(error);
      }
    }
    throw allOf(failures);
  }

  async unary<Reply>(call: UnaryCall<Reply>): Promise<Reply> {
    const answer = this.withFailover(
      (replica, { stub }) =>
        new Promise<Reply>((resolve, reject) => {
          const pending = call(stub, replica.metadata(), (error, reply) => {
            cancelTimeout();
            if (error) reject(replica.failure(error));
            else resolve(reply);
          });
          const cancelTimeout = responsiveTimeout(this.timeoutMs, () => {
            reject(timedOut(replica.address));
            pending.cancel();
          });
        }),
    );
    const finish = () => answer;
    this.calls.add(finish);
    return answer.finally(() => this.calls.delete(finish));
  }

  close(): Promise<void> {
    this.#closing ??= Promise.allSettled([...this.calls].map((finish) => finish())).then(() => {
      for (const replica of this.#replicas) replica.close();
    });
    return this.#closing;
  }
}

async function attempt<Reply>(replica: Replica, ask: Attempt<Reply>): Promise<Reply> {
  const channel = replica.channel();
  const release = channel.hold();
  try {
    return await ask(replica, channel);
  } catch (error) {
    // A connection to a machine that has vanished looks open for minutes, so it is not reused.
    const silent = error instanceof ClientError && error.code === "DEADLINE_EXCEEDED";
    if (silent || error instanceof ConnectionLostError) channel.retire();
    throw error;
  } finally {
    release();
  }
}
