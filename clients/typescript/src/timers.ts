/** Timeouts that do not blame the service for the time in which the event loop was blocked. */

const STEPS = 100;
const MIN_STEP_MS = 10;

/**
 * Calls `expire` once the event loop has been responsive for `ms`. Returns a function to cancel it.
 * After a long computation a plain timer would fire first, with the reply unread in the socket.
 */
export function responsiveTimeout(ms: number, expire: () => void): () => void {
  const step = Math.min(ms, Math.max(ms / STEPS, MIN_STEP_MS));
  let left = ms;
  let last = performance.now();
  const timer = setInterval(() => {
    const now = performance.now();
    left -= Math.min(now - last, 2 * step);
    last = now;
    if (left > 0) return;
    clearInterval(timer);
    expire();
  }, step);
  return () => clearInterval(timer);
}

// Beyond this, Node's timers fire at once.
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;
