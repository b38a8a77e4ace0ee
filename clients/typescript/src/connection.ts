/** How the service is reached: the channels' settings and life. */

import { BlockList, isIPv6 } from "node:net";
import {
  type CallOptions,
  type ChannelCredentials,
  type ChannelOptions,
  Metadata,
  type ServiceError,
} from "@grpc/grpc-js";
import { allOf, ClientError, closed, fromStatus } from "./errors";
import { ValidationServiceClient } from "./generated/wirevet/v1/validation";

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
// The service hangs up on a client that pings more often than every 5 s.
const PING_INTERVAL_MS = 6_000;
// Beyond this, Node's timers fire at once.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const LOCAL = new BlockList();
LOCAL.addSubnet("127.0.0.0", 8);
LOCAL.addAddress("0.0.0.0");
LOCAL.addSubnet("::", 127, "ipv6");

export function channelOptions(address: string, timeoutMs: number): ChannelOptions {
  const host = address.replace(/^.*\/|:\d+$|[[\]]/g, "").toLowerCase();
  const local = host === "localhost" || LOCAL.check(host, isIPv6(host) ? "ipv6" : "ipv4");
  return {
    "grpc.max_send_message_length": MAX_MESSAGE_BYTES,
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    // Streams have no deadline, so pings are what exposes a frozen peer.
    "grpc.keepalive_time_ms": PING_INTERVAL_MS,
    "grpc.keepalive_timeout_ms": timeoutMs,
    // By default a restarted service could go unnoticed for two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    // A new client must not inherit the backoff of another.
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_http_proxy": local ? 0 : 1,
  };
}

type UnaryCall<Reply> = (
  stub: ValidationServiceClient,
  metadata: Metadata,
  options: CallOptions,
  done: (error: ServiceError | null, reply: Reply) => void,
) => unknown;

/** One address of the service. */
export class Replica {
  readonly stub: ValidationServiceClient;
  readonly #token: string;

  constructor(
    readonly address: string,
    credentials: ChannelCredentials,
    token: string,
    timeoutMs: number,
  ) {
    const options = channelOptions(address, timeoutMs);
    this.stub = new ValidationServiceClient(address, credentials, options);
    this.#token = token;
  }

  metadata(): Metadata {
    const metadata = new Metadata();
    if (this.#token) metadata.set("authorization", `Bearer ${this.#token}`);
    return metadata;
  }

  failure(error: ServiceError): ClientError {
    return fromStatus(this.address, error, this.#token);
  }
}

function splitAddresses(given: string | readonly string[]): string[] {
  const addresses = String(given)
    .split(",")
    .map((each) => each.trim());
  for (const address of addresses) {
    const port = Number(/^(?!https?:).+:(\d+)$/.exec(address)?.[1]);
    if (!(port >= 1 && port <= 65_535)) {
      throw new TypeError(`The address must be HOST:PORT; found ${JSON.stringify(address)}.`);
    }
  }
  return [...new Set(addresses)];
}

export class Connection {
  /** All of them, with commas. */
  readonly address: string;
  readonly canFailOver: boolean;
  /** How to wind up each call in progress, since closing a gRPC channel leaves them running. */
  readonly calls = new Set<() => unknown>();
  readonly #replicas: Replica[];
  #lastToAnswer = 0;
  #closing: Promise<void> | undefined;

  constructor(
    address: string | readonly string[],
    credentials: ChannelCredentials,
    token: string,
    readonly timeoutMs: number,
  ) {
    const addresses = splitAddresses(address);
    if (!(Number.isFinite(timeoutMs) && timeoutMs >= 1 && timeoutMs <= MAX_TIMEOUT_MS)) {
      throw new TypeError(`timeoutMs must be from 1 to ${MAX_TIMEOUT_MS}; found ${timeoutMs}.`);
    }
    this.address = addresses.join();
    this.canFailOver = addresses.length > 1;
    this.#replicas = addresses.map((each) => new Replica(each, credentials, token, timeoutMs));
  }

  requireOpen(): void {
    if (this.#closing) throw closed(this.address, "client");
  }

  /** Every call starts here. Each address is tried once, beginning with the last to answer. */
  async firstAnswer<Reply>(ask: (replica: Replica) => Promise<Reply>): Promise<Reply> {
    this.requireOpen();
    const all = this.#replicas;
    const failures: ClientError[] = [];
    for (const replica of [...all.slice(this.#lastToAnswer), ...all.slice(0, this.#lastToAnswer)]) {
      try {
        const reply = await ask(replica);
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
    const answer = this.firstAnswer(
      (replica) =>
        new Promise<Reply>((resolve, reject) => {
          const options = { deadline: Date.now() + this.timeoutMs };
          call(replica.stub, replica.metadata(), options, (error, reply) =>
            error ? reject(replica.failure(error)) : resolve(reply),
          );
        }),
    );
    const windUp = () => answer;
    this.calls.add(windUp);
    return answer.finally(() => this.calls.delete(windUp));
  }

  close(): Promise<void> {
    this.#closing ??= Promise.allSettled([...this.calls].map((windUp) => windUp())).then(() => {
      for (const replica of this.#replicas) replica.stub.close();
    });
    return this.#closing;
  }
}
