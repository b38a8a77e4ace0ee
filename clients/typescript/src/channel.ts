/** One gRPC channel to one address, and the check that its service is still there. */

import { BlockList, isIPv6 } from "node:net";
import type { ChannelCredentials, ChannelOptions } from "@grpc/grpc-js";
import { ValidationServiceClient } from "./generated/wirevet/v1/validation";
import { responsiveTimeout } from "./timers";

export const MAX_REQUEST_BYTES = 64 * 1024 * 1024;
export const MAX_RESPONSE_BYTES = 64 * 1024 * 1024;
const MAX_PROBE_INTERVAL_MS = 6_000;
const MIN_PROBE_INTERVAL_MS = 1_000;

const LOCAL = new BlockList();
LOCAL.addSubnet("127.0.0.0", 8);
LOCAL.addAddress("0.0.0.0");
LOCAL.addSubnet("::", 127, "ipv6");

export function channelOptions(address: string): ChannelOptions {
  const host = address.replace(/^.*\/|:\d+$|[[\]]/g, "").toLowerCase();
  const local = host === "localhost" || LOCAL.check(host, isIPv6(host) ? "ipv6" : "ipv4");
  return {
    "grpc.max_send_message_length": MAX_REQUEST_BYTES,
    "grpc.max_receive_message_length": MAX_RESPONSE_BYTES,
    // By default a restarted service could go unnoticed for two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    // A new client must not inherit the backoff of another.
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_http_proxy": local ? 0 : 1,
  };
}

/**
 * Streams and watches have no deadline, so while one is open the channel probes the service.
 * gRPC's own keepalive would drop the connection whenever the producer computes past its timeout.
 */
export class Channel {
  readonly stub: ValidationServiceClient;
  readonly #timeoutMs: number;
  readonly #monitors = new Set<() => void>();
  #stopProbing: (() => void) | undefined;
  #users = 0;
  #retired = false;

  constructor(address: string, credentials: ChannelCredentials, timeoutMs: number) {
    this.stub = new ValidationServiceClient(address, credentials, channelOptions(address));
    this.#timeoutMs = timeoutMs;
  }

  get retired(): boolean {
    return this.#retired;
  }

  /** Takes no more calls, and closes once those in progress have ended. */
  retire(): void {
    this.#retired = true;
    if (this.#users === 0) this.stub.close();
  }

  /** Keeps the channel open until the returned function is called, once. */
  hold(): () => void {
    this.#users++;
    return () => {
      if (--this.#users === 0 && this.#retired) this.stub.close();
    };
  }

  /** As `hold`, and calls `onSilence` if the service stops answering meanwhile. */
  monitor(onSilence: () => void): () => void {
    const release = this.hold();
    if (this.#monitors.add(onSilence).size === 1) this.#scheduleProbe();
    return () => {
      if (!this.#monitors.delete(onSilence)) return;
      if (this.#monitors.size === 0) this.#stopProbing?.();
      release();
    };
  }

  #scheduleProbe(): void {
    const wait = Math.min(Math.max(this.#timeoutMs, MIN_PROBE_INTERVAL_MS), MAX_PROBE_INTERVAL_MS);
    const timer = setTimeout(() => this.#probe(), wait).unref();
    this.#stopProbing = () => clearTimeout(timer);
  }

  /** Any answer will do, even an error: a connection that breaks fails its calls by itself. */
  #probe(): void {
    let stopped = false;
    const raw = (bytes: Buffer) => bytes;
    const method = "/grpc.health.v1.Health/Check";
    const call = this.stub.makeUnaryRequest(method, raw, raw, Buffer.alloc(0), () => {
      cancelTimeout();
      if (!stopped) this.#scheduleProbe();
    });
    const cancelTimeout = responsiveTimeout(this.#timeoutMs, () => {
      this.retire();
      for (const onSilence of [...this.#monitors]) onSilence();
    });
    this.#stopProbing = () => {
      stopped = true;
      call.cancel();
    };
  }
}
