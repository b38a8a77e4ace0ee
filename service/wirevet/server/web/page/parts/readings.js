// Readings, their causes, and the sources that they belong to.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { figure, number } from "../core/text.js";
import { ago, at, badge, byline, isDegraded, link, name, sourceLink, tag } from "./basics.js";
import { findingAddress, findingName, times } from "./findings.js";
import { mainLink, row, tiles } from "./lists.js";
import { trend } from "./trend.js";

export const indicatorAddress = (indicator, source) => address("indicators", indicator, { source });

// Such a cause stands for no finding, so there are no messages to show for it.
const restatesReason = (cause, { reason }) => reason.startsWith(cause.message);

export function causeLink(cause, reading) {
  const { source } = reading;
  const text = findingName(cause);
  if (reading.name === "schema_drift") return link(address("drift", "", { source }), text);
  if (restatesReason(cause, reading)) return reading.reason;
  return [link(findingAddress({ ...cause, source }), text), " ", times(cause.count)];
}

export function causes(reading) {
  const items = reading.causes
    .filter((each) => reading.name === "schema_drift" || !restatesReason(each, reading))
    .map((each) => {
      const key = { "data-key": `${each.code} ${each.path}` };
      return h("li", key, causeLink(each, reading), h("p.said", each.message));
    });
  return items.length > 0 && h("ul.causes", items);
}

/** When it reached its level, and at what value. */
export function turned({ level, since, turned_at_value: value }, wording = figure(value)) {
  if (!since || !isDegraded(level)) return null;
  const isFigure = /^[-+]?[\d.,]+$/.test(wording);
  const how = isFigure ? `, at the value ${wording}` : ` (${wording})`;
  return [`turned ${level} at `, at(since), value != null && how];
}

export const shownValue = ({ display, value }) => display || figure(value);

export function readingRow(each, href, title, ...more) {
  return row(
    [each.name, title],
    h(
      "div.line",
      badge(each.level),
      mainLink(href, name(title)),
      each.muted && tag("muted"),
      h("span.value", each.level === "unknown" ? "no data" : shownValue(each)),
    ),
    h(
      "div.beside",
      byline(each.reason !== "no data" && each.reason),
      each.trend && trend(each.trend),
    ),
    more,
  );
}

/** Of all sources, or of one. An indicator with nothing to show, now or earlier, takes no row. */
export function indicatorList(indicators, source) {
  const isKnown = (each) => each && each.level !== "unknown";
  const isTelling = (each) =>
    isKnown(each) || each.reason !== "no data" || each.trend?.bars.some(isKnown);
  const blank = indicators.filter((each) => !isTelling(each)).map((each) => each.name);
  const draw = (each) =>
    readingRow(
      each,
      indicatorAddress(each.name, source),
      each.name,
      isDegraded(each.level) && byline(!source && sourceLink(each.source), turned(each)),
    );
  return [
    tiles(indicators.filter(isTelling), draw, "None has data."),
    blank.length > 0 && h("p.hint", `No data: ${blank.join(", ")}`),
  ];
}

export function traffic(counts) {
  const some = Object.entries(counts ?? {}).filter(([, count]) => count);
  return some.map(([status, count]) => `${number(count)} ${status}`);
}

export function sourceRow(each) {
  return row(
    each.name,
    h(
      "div.line",
      badge(each.level),
      mainLink(address("sources", each.name), name(each.name)),
      each.muted && tag("muted"),
      h("span.aside", ago(each.last_seen) ?? "never seen"),
    ),
    each.troubles.length > 0 && h("p.said", each.troubles.join(", ")),
    byline(each.absence, ...traffic(each.counts)),
  );
}
