// Changing something in the service, and saying how it went.

import { h } from "../core/dom.js";
import { Refusal } from "../core/service.js";
import { redraw, refresh, state } from "../core/state.js";

/** A handler that runs `action`, and shows the sentence that it gives, or its refusal. */
export function acting(action) {
  return async (event) => {
    event.preventDefault();
    const { local } = state;
    if (local.isBusy) return;
    local.isBusy = true;
    try {
      local.outcome = { text: await action(event.currentTarget) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const lead = error.status ? "Not done" : "Perhaps not done";
      local.outcome = { text: `${lead}: ${error.message}.`, hasFailed: true };
    } finally {
      local.isBusy = false;
    }
    redraw();
    // The control that was used may be about to go.
    if (!local.outcome.hasFailed) document.getElementById("outcome")?.focus();
    refresh();
  };
}

export function outcome() {
  const { text, hasFailed } = state.local.outcome ?? {};
  const attributes = { id: "outcome", tabindex: -1, "aria-live": "polite" };
  return h(`p.outcome${hasFailed ? ".alert" : ""}`, attributes, text);
}

export const field = (label, control) => h("label", h("span", label), control);
