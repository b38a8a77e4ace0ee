/** How the service is reached: the channel's settings and life. */

import { BlockList, isIPv6 } from "node:net";
import {
  type CallOptions,
  type ChannelOptions,
  credentials,
  Metadata,
  type ServiceError,
} from "@grpc/grpc-js";
import { closed, fromStatus } from "./errors";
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

export class Connection {
  /** How to wind up each call in progress, since closing a gRPC channel leaves them running. */
  readonly calls = new Set<() => unknown>();
  readonly #stub: ValidationServiceClient;
  #closing: Promise<void> | undefined;

  constructor(
    readonly address: string,
    readonly timeoutMs: number,
  ) {
    const port = Number(/^(?!https?:).+:(\d+)$/.exec(address)?.[1]);
    if (!(port >= 1 && port <= 65_535)) {
      throw new TypeError(`The address must be HOST:PORT; found ${JSON.stringify(address)}.`);
    }
    if (!(Number.isFinite(timeoutMs) && timeoutMs >= 1 && timeoutMs <= MAX_TIMEOUT_MS)) {
      throw new TypeError(`timeoutMs must be from 1 to ${MAX_TIMEOUT_MS}; found ${timeoutMs}.`);
    }
    const options = channelOptions(address, timeoutMs);
    this.#stub = new ValidationServiceClient(address, credentials.createInsecure(), options);
  }

  /** Every call starts here. */
  start<Call>(open: (stub: ValidationServiceClient, metadata: Metadata) => Call): Call {
    if (this.#closing) throw closed(this.address, "client");
    return open(this.#stub, new Metadata());
  }

  async unary<Reply>(call: UnaryCall<Reply>): Promise<Reply> {
    const answer = new Promise<Reply>((resolve, reject) => {
      this.start((stub, metadata) =>
        call(stub, metadata, { deadline: Date.now() + this.timeoutMs }, (error, reply) =>
          error ? reject(fromStatus(this.address, error)) : resolve(reply),
        ),
      );
    });
    const windUp = () => answer;
    this.calls.add(windUp);
    return answer.finally(() => this.calls.delete(windUp));
  }

  close(): Promise<void> {
    this.#closing ??= Promise.allSettled([...this.calls].map((windUp) => windUp())).then(() =>
      this.#stub.close(),
    );
    return this.#closing;
  }
}
