/** The one error for a failed call, and its wording. */

import { status } from "@grpc/grpc-js";

const RETRYABLE = new Set(["UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "CANCELLED"]);

/** A call failed. A bad message is never this: it is a verdict. */
export class ClientError extends Error {
  override readonly name = "ClientError";
  /** The name of the gRPC status, such as "UNAVAILABLE". */
  readonly code: string;
  /** Whether the same call may succeed later. */
  readonly retryable: boolean;

  constructor(message: string, code = "UNKNOWN", options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
    this.retryable = RETRYABLE.has(code);
  }
}

export function fromStatus(address: string, cause: { code: number; details: string }): ClientError {
  const code = status[cause.code] ?? "UNKNOWN";
  if (code === "DEADLINE_EXCEEDED") return timedOut(address);
  const details = cause.details.trim().replace(/\s+/g, " ") || code;
  const sentence =
    code === "UNAVAILABLE"
      ? `The wirevet service at ${address} is unavailable: ${innermost(details)}`
      : `The call to the wirevet service at ${address} failed: ${details}`;
  return new ClientError(/[.?]$/.test(sentence) ? sentence : `${sentence}.`, code, { cause });
}

/** gRPC nests its causes, and only the innermost tells a person anything. */
function innermost(details: string): string {
  if (details.includes("ECONNREFUSED")) return "the connection was refused";
  if (/ECONNRESET|EPIPE|Connection dropped/.test(details)) return "the connection was lost";
  return details.replace(/^.*Last error: (Error: )?/, "").replace(/ Resolution note:.*$/, "");
}

export function timedOut(address: string): ClientError {
  const message = `The wirevet service at ${address} did not answer in time.`;
  return new ClientError(message, "DEADLINE_EXCEEDED");
}

export function hungUp(address: string): ClientError {
  return new ClientError(`The wirevet service at ${address} ended the call early.`, "UNAVAILABLE");
}

export function noMessage(address: string): ClientError {
  const message = `The wirevet service at ${address} found no message to check.`;
  return new ClientError(message, "INVALID_ARGUMENT");
}

export function closed(address: string, what: "client" | "stream"): ClientError {
  const message = `This ${what} for the wirevet service at ${address} is closed.`;
  return new ClientError(message, "FAILED_PRECONDITION");
}
