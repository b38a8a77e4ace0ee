/** The one error for a failed call, and its wording. */

import { inspect } from "node:util";
import { type StatusObject, status } from "@grpc/grpc-js";

const RETRYABLE = new Set(["UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "CANCELLED"]);
// How grpc-js reports it. The second is its wording for a hang-up over an unanswered ping.
const CONNECTION_LOST: Record<string, RegExp> = {
  UNAVAILABLE: /ECONNRESET|EPIPE|Connection dropped|^Write error/,
  RESOURCE_EXHAUSTED: /^Bandwidth exhausted/,
  INTERNAL: /^Received RST_STREAM with code 2 .*(?:ECONNRESET|EPIPE|Session closed)/,
};

/** A call failed. A bad message is never this: it is a verdict. */
export class ClientError extends Error {
  override readonly name = "ClientError";
  /** The name of the gRPC status, such as "UNAVAILABLE". */
  readonly code: string;
  /** Whether the same call may succeed later. */
  readonly retryable: boolean;
  /** How long to wait, when a limit of the service refused the call for now. */
  readonly retryAfterMs: number | null;

  constructor(message: string, code = "UNKNOWN", options: { retryAfterMs?: number | null } = {}) {
    super(message);
    this.code = code;
    this.retryAfterMs = options.retryAfterMs ?? null;
    this.retryable = RETRYABLE.has(code) || this.retryAfterMs !== null;
  }
}

/** The connection broke, so a new one may work at once. */
export class ConnectionLostError extends ClientError {
  constructor(address: string) {
    super(
      `The wirevet service at ${address} is unavailable: the connection was lost.`,
      "UNAVAILABLE",
    );
  }
}

/** gRPC's own error is not kept as the cause: a proxy may have quoted the token in it. */
export function fromStatus(address: string, failure: StatusObject, token: string): ClientError {
  const code = status[failure.code] ?? "UNKNOWN";
  if (code === "DEADLINE_EXCEEDED") return timedOut(address);
  if (CONNECTION_LOST[code]?.test(failure.details)) return new ConnectionLostError(address);
  const safe = token ? failure.details.replaceAll(token, "***") : failure.details;
  const details = safe.trim().replace(/\s+/g, " ") || code;
  const sentence =
    code === "UNAVAILABLE"
      ? `The wirevet service at ${address} is unavailable: ${innermost(details)}`
      : `The call to the wirevet service at ${address} failed: ${details}`;
  const wait = String(failure.metadata.get("retry-after-ms")[0]);
  const retryAfterMs = code === "RESOURCE_EXHAUSTED" && /^\d+$/.test(wait) ? Number(wait) : null;
  const message = /[.?]$/.test(sentence) ? sentence : `${sentence}.`;
  return new ClientError(message, code, { retryAfterMs });
}

/** One sentence for each address. The code is that of the one that will be ready soonest. */
export function allOf(failures: ClientError[]): ClientError {
  const wait = (failure: ClientError) => failure.retryAfterMs ?? Number.POSITIVE_INFINITY;
  const { code, retryAfterMs } = failures.reduce((a, b) => (wait(b) < wait(a) ? b : a));
  return new ClientError(failures.map((each) => each.message).join(" "), code, { retryAfterMs });
}

/** gRPC nests its causes, and only the innermost tells a person anything. */
function innermost(details: string): string {
  if (details.includes("ECONNREFUSED")) return "the connection was refused";
  if (details.includes("wrong version number")) return "it does not speak TLS";
  return details.replace(/^.*Last error: (Error: )?/, "").replace(/ Resolution note:.*$/, "");
}

export function timedOut(address: string): ClientError {
  const message = `The wirevet service at ${address} did not answer in time.`;
  return new ClientError(message, "DEADLINE_EXCEEDED");
}

export function hungUp(address: string): ClientError {
  return new ClientError(`The wirevet service at ${address} ended the call early.`, "UNAVAILABLE");
}

/** The idle limit ended a stream. Not retryable: what was recorded would count twice. */
export function idled(address: string, messages: number): ClientError {
  const message =
    `The wirevet service at ${address} ended the run, since nothing had come for too long ` +
    `(its --idle-limit). Messages counted until then: ${messages}.`;
  return new ClientError(message, "FAILED_PRECONDITION");
}

/** Text for anything that was thrown, even a value that cannot be made a string. */
export function describe(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === "string" ? error : inspect(error);
}

export function noMessage(address: string): ClientError {
  const message = `The wirevet service at ${address} found no message to check.`;
  return new ClientError(message, "INVALID_ARGUMENT");
}

export function closed(address: string, what: "client" | "stream"): ClientError {
  const message = `This ${what} for the wirevet service at ${address} is closed.`;
  return new ClientError(message, "FAILED_PRECONDITION");
}
