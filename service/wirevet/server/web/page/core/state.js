// What the views share with the loop that keeps them current.

export const state = {
  /** The newest answer of any feed. Each has the overall health, and what the viewer may do. */
  latest: null,
  heardAt: 0,
  /** Set while nobody vouches for what is shown: why not, as a Refusal. */
  lost: null,
  /** What this view remembers until the viewer leaves it, such as the outcome of a form. */
  local: {},
};

/** By the service's clock, which this device's may not agree with. */
export const now = () => (state.latest?.now ?? 0) + (Date.now() - state.heardAt) / 1000;

export const redraw = () => dispatchEvent(new Event("redraw"));

export const refresh = () => dispatchEvent(new Event("refresh"));
