/** Health as it changes. */

import type { ServiceError } from "@grpc/grpc-js";
import type { Connection } from "./connection";
import { type ClientError, closed, fromStatus, hungUp, timedOut } from "./errors";
import type { WatchHealthResponse } from "./generated/wirevet/v1/validation";
import { readHealth } from "./replies";
import type { Health } from "./results";

export async function* watchHealth(
  connection: Connection,
  signal: AbortSignal | undefined,
): AsyncGenerator<Health, void> {
  const { address } = connection;
  // Only the newest is kept, or a slow reader would be shown a green that is long past.
  let newest: WatchHealthResponse | undefined;
  let failure: ClientError | undefined;
  let wake = () => {};
  const onAbort = () => wake();

  const call = connection.start((stub, metadata) => stub.watchHealth({}, metadata));
  const fail = (error: ClientError) => {
    failure ??= error;
    call.cancel();
    wake();
  };
  const windUp = () => fail(closed(address, "client"));
  const firstReply = setTimeout(() => fail(timedOut(address)), connection.timeoutMs);
  call.on("data", (reply: WatchHealthResponse) => {
    clearTimeout(firstReply);
    newest = reply;
    wake();
  });
  call.on("error", (error: ServiceError) => fail(fromStatus(address, error)));
  call.on("end", () => fail(hungUp(address)));
  signal?.addEventListener("abort", onAbort);
  connection.calls.add(windUp);

  try {
    while (!signal?.aborted) {
      if (failure) throw failure;
      if (newest) {
        const { health } = newest;
        newest = undefined;
        yield readHealth(health);
      } else {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
    }
  } finally {
    clearTimeout(firstReply);
    signal?.removeEventListener("abort", onAbort);
    connection.calls.delete(windUp);
    call.cancel();
  }
}
