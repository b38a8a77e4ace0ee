/** Rate-limited warnings from background mode. */

import type { Stats, Verdict } from "./results";

const QUIET_MS = 30_000;

export class ThrottledLog {
  readonly #quietUntil = new Map<string, number>();

  /** Not `process.emitWarning` by default: that is deferred, and so lost at exit. */
  constructor(
    readonly address: string,
    readonly write: (text: string) => unknown = (text) => console.warn("%s", text),
  ) {}

  /** Logs, unless this topic came up a moment ago. */
  warn(topic: string, text: string): void {
    const now = performance.now();
    if (now < (this.#quietUntil.get(topic) ?? now)) return;
    this.#quietUntil.set(topic, now + QUIET_MS);
    this.#log(text);
  }

  dropped(count: number, reason: string, detail: string): void {
    this.warn(reason, `dropped ${count} message(s) for ${this.address} (${reason}): ${detail}`);
  }

  notAccepted({ status, line, findings }: Verdict): void {
    const first = findings.slice(0, 3).map(({ code, message }) => `${code}: ${message}`);
    this.warn(status, `${this.address} ${status} posted message ${line}: ${first.join("; ")}`);
  }

  /** Gives the totals that the rate limit may have hidden, if anything went wrong. */
  totals({ posted, accepted, rejected, ignored, dropped, spooled, dropReasons }: Stats): void {
    if (spooled) this.#log(`${spooled} message(s) for ${this.address} were left to the spool`);
    if (!(rejected || dropped || (ignored && !accepted))) return;
    const reasons = Object.entries(dropReasons).map(([reason, count]) => `, ${count} as ${reason}`);
    this.#log(
      `of ${posted} message(s) posted to ${this.address}, ${accepted} were accepted, ` +
        `${rejected} rejected, ${ignored} ignored and ${dropped} dropped${reasons.join("")}`,
    );
  }

  #log(text: string): void {
    const line = `wirevet: ${text}`;
    callSafely(
      () => this.write(line),
      () => console.warn("%s", line),
    );
  }
}

/** Runs a user's callback. Neither an exception nor a rejected promise reaches the producer. */
export function callSafely(callback: () => unknown, onError: (error: unknown) => void): void {
  try {
    const result = callback();
    if (result instanceof Promise) result.catch(onError);
  } catch (error) {
    onError(error);
  }
}
