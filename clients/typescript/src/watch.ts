/** Health as it changes. */

import type { ServiceError } from "@grpc/grpc-js";
import type { Channel } from "./channel";
import type { Connection, Replica } from "./connection";
import { type ClientError, closed, hungUp, timedOut } from "./errors";
import type { WatchHealthResponse } from "./generated/wirevet/v1/validation";
import { readHealth } from "./replies";
import type { Health } from "./results";
import { responsiveTimeout } from "./timers";

/** It fails over until the first reply. */
export async function* watchHealth(
  connection: Connection,
  signal: AbortSignal | undefined,
): AsyncGenerator<Health, void> {
  const { first, rest } = await connection.withFailover(async (replica, channel) => {
    const rest = watchReplica(connection, replica, channel, signal);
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
  channel: Channel,
  signal: AbortSignal | undefined,
): AsyncGenerator<Health, void> {
  const { address } = replica;
  // Only the newest is kept, or a slow reader would be shown a green that is long past.
  let newest: WatchHealthResponse | undefined;
  let failure: ClientError | undefined;
  let wake = () => {};
  const onAbort = () => wake();

  connection.requireOpen();
  const call = channel.stub.watchHealth({}, replica.metadata());
  const fail = (error: ClientError) => {
    failure ??= error;
    stopMonitoring();
    call.cancel();
    wake();
  };
  const finish = () => fail(closed(address, "client"));
  const onSilence = () => fail(timedOut(address));
  const cancelTimeout = responsiveTimeout(connection.timeoutMs, onSilence);
  const stopMonitoring = channel.monitor(onSilence);
  call.on("data", (reply: WatchHealthResponse) => {
    cancelTimeout();
    newest = reply;
    wake();
  });
  call.on("error", (error: ServiceError) => fail(replica.failure(error)));
  call.on("end", () => fail(hungUp(address)));
  signal?.addEventListener("abort", onAbort);
  connection.calls.add(finish);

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
    cancelTimeout();
    signal?.removeEventListener("abort", onAbort);
    connection.calls.delete(finish);
    call.cancel();
    stopMonitoring();
  }
}
