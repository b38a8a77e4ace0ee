// Incidents, as rows of a list.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { duration, secondsOf } from "../core/text.js";
import { age, badge, byline, isDegraded, name, tag } from "./basics.js";
import { mainLink, row } from "./lists.js";
import { causes, shownValue, turned } from "./readings.js";

export const incidentName = (each) => [name(each.source), ": ", name(each.indicator)];

export function length({ opened_at: opened, closed_at: closed }) {
  if (!closed) return `open for ${age(opened)}`;
  return `lasted ${duration(secondsOf(closed) - secondsOf(opened))}`;
}

export function tags(each) {
  const isRecovering = !each.closed_at && each.recovering_since;
  return [
    each.closed_at && tag("closed"),
    isRecovering && tag("recovering"),
    each.muted && tag("muted"),
  ];
}

/** What is wrong now, or else what was wrong at its worst. */
export function telling(each) {
  if (isDegraded(each.current?.level)) return each.current;
  return { ...each.worst, source: each.source, name: each.indicator };
}

export function incidentRow(each, { withCauses = true } = {}) {
  const { current, opened_level: level, opened_at: since, value } = each;
  const item = row(
    each.id,
    h(
      "div.line",
      badge(each.level),
      mainLink(address("incidents", each.id), incidentName(each)),
      tags(each),
      h("span.aside", length(each)),
    ),
    byline(
      turned({ level, since, turned_at_value: value }, shownValue(each)),
      current && `now ${[shownValue(current), current.reason].filter(Boolean).join(": ")}`,
    ),
    withCauses && !each.closed_at && causes(telling(each)),
  );
  item.classList.toggle("closed", Boolean(each.closed_at));
  return item;
}
