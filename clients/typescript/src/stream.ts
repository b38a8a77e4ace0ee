/** The public interface of a stream. */

import type { EndOptions } from "./options";
import type { Result, StreamVerdict } from "./results";

/** Made by `Client.stream`. Only `end` makes a run complete: any other way out cuts it off. */
export interface Stream {
  /** Sends the producer's raw output, cut anywhere. Waits while the service is behind. */
  write(data: Uint8Array): Promise<void>;
  /** Sends one message as a line. */
  send(message: unknown): Promise<void>;
  /** Says that the producer has been silent for too long. The run stays open. */
  stall(silentSeconds: number, options?: { oneShot?: boolean }): Promise<void>;
  /** Says how the run ended, and waits for the verdict on it. */
  end(options?: EndOptions): Promise<Result & { stream: StreamVerdict }>;
  /** Releases the call, and never fails. A run that has not ended counts as cut off. */
  close(): Promise<void>;
}
