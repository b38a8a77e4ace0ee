/** Health as it changes. */

import type { ServiceError } from "@grpc/grpc-js";
import type { Connection, Replica } from "./connection";
import { type ClientError, closed, hungUp, timedOut } from "./errors";
import type { WatchHealthResponse } from "./generated/wirevet/v1/validation";
import { readHealth } from "./replies";
import type { Health } from "./results";

/** It fails over until the first reply. */
export async function* watchHealth(
  connection: Connection,
  signal: AbortSignal | undefined,
): AsyncGenerator<Health, void> {
  const { first, rest } = await connection.firstAnswer(async (replica) => {
    const rest = watchReplica(connection, replica, signal);
    return { first: await rest.next(), rest };
  });
  try {
    if (!first.done) yield first.value;
    yield* rest;
  } finally {
    await rest.return();
  }
}

async function* watchReplica(
  connection: Connection,
  replica: Replica,
  signal: AbortSignal | undefined,
): AsyncGenerator<Health, void> {
  const { address } = replica;
  // Only the newest is kept, or a slow reader would be shown a green that is long past.
  let newest: WatchHealthResponse | undefined;
  let failure: ClientError | undefined;
  let wake = () => {};
  const onAbort = () => wake();

  connection.requireOpen();
  const call = replica.stub.watchHealth({}, replica.metadata());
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
  call.on("error", (error: ServiceError) => fail(replica.failure(error)));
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
