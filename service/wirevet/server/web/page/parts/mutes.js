// Muting and unmuting.

import { h } from "../core/dom.js";
import { ask } from "../core/service.js";
import { now, state } from "../core/state.js";
import { clock, duration, secondsOf } from "../core/text.js";
import { acting, field, outcome } from "./actions.js";
import { at, byline, name } from "./basics.js";
import { list, row } from "./lists.js";

const DURATIONS = { "1 hour": 1, "4 hours": 4, "12 hours": 12, "1 day": 24, "7 days": 168 };

/** A mute takes patterns, and a name such as `*` must not cover its neighbours. */
const literally = (text) => text.replace(/[*?[]/g, "[$&]").replaceAll(",", "[+--]");

export function muteRow({ id, source, indicator, reason, expires_at: end }) {
  const unmute = acting(async () => {
    await ask(`v1/mutes/${id}`, {}, { method: "DELETE" });
    return "Unmuted.";
  });
  const scope = [name(indicator ?? "Every indicator"), " of ", name(source ?? "every source")];
  return row(
    id,
    h(
      "div.line",
      h("span.main", scope),
      state.latest.may_mute && h("button.aside", { type: "button", onclick: unmute }, "Unmute"),
    ),
    h("p.said", reason),
    byline(["muted until ", at(end)], `${duration(secondsOf(end) - now())} more`),
  );
}

/** For a given source, indicator or both. Without a `scope`, it asks for them. */
export function muteForm(label, scope) {
  if (!state.latest.may_mute)
    return h("p.hint", "To mute, sign in with a token that has the right “mute”.");
  const onsubmit = acting(async (form) => {
    const typed = Object.fromEntries(new FormData(form));
    const [source, indicator] = ["source", "indicator"].map((key) =>
      scope ? literally(scope[key] ?? "") : typed[key].trim(),
    );
    const seconds = 3600 * Number(typed.hours);
    const body = JSON.stringify({ source, indicator, seconds, reason: typed.reason });
    const { mute, warning } = await ask("v1/mutes", {}, { method: "POST", body });
    form.reset();
    form.closest("details").open = false;
    const until = `Muted until ${clock(mute.expires_at, now())}.`;
    return warning ? `${until} It covers nothing yet: ${warning}` : until;
  });
  const options = Object.entries(DURATIONS).map(([text, value]) => h("option", { value }, text));
  const form = h(
    "form.card",
    { onsubmit },
    !scope && field("Source", h("input", { name: "source", placeholder: "a name, or solver-*" })),
    !scope && field("Indicator", h("input", { name: "indicator", placeholder: "all" })),
    field("Reason", h("input", { name: "reason", required: true, maxlength: 500 })),
    field("For", h("select", { name: "hours" }, options)),
    h("button.primary", "Mute"),
  );
  return h("details.mute", h("summary", label), form);
}

export function muting(mutes, label, scope) {
  return h(
    "div.muting",
    mutes.length > 0 && list(mutes, muteRow),
    muteForm(label, scope),
    outcome(),
  );
}
