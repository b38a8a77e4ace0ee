import { here } from "../core/address.js";
import { h } from "../core/dom.js";
import {
  ago,
  badge,
  byline,
  columns,
  contractLink,
  facts,
  heading,
  link,
  name,
  note,
  section,
  sourceLink,
  tag,
} from "../parts/basics.js";
import { chart, turnList } from "../parts/chart.js";
import { incidentRow } from "../parts/incidents.js";
import { list, pagedList } from "../parts/lists.js";
import { muting } from "../parts/mutes.js";
import { causes, indicatorAddress, readingRow, shownValue, turned } from "../parts/readings.js";

const SPANS = { "15 min": 900, "1 h": 3600, "6 h": 21600, "24 h": 86400, "7 d": 604800 };

export const indicator = {
  title: "Indicator",
  feed: "indicator",
  worksWithoutStore: true,
  draw(answer, { name: indicator, parameters: { source } }) {
    const { reading, incidents } = answer;
    const kind = source ? ["Indicator of ", sourceLink(source)] : "Indicator, by its worst source";
    const after = reading && [badge(reading.level), reading.muted && tag("muted")];
    const rows = list(incidents, (each) => incidentRow(each, { withCauses: false }), "None.");
    const past = section("Incidents", {}, rows);
    const draw = (each) =>
      readingRow(each, indicatorAddress(indicator, each.source), each.source, byline(turned(each)));
    const overall = source && link(indicatorAddress(indicator), "Chart of the worst");
    return [
      heading(name(indicator), { kind, after }),
      byline(answer.chart?.description),
      reading ? present(reading) : note("It has no reading now."),
      muting(answer.mutes, `Mute it for ${source ? "this" : "every"} source`, {
        source,
        indicator,
      }),
      section("History", { more: spans(answer.chart) }, chart(answer.chart)),
      source ? columns(section("Changes of level", {}, turnList(answer.turns)), past) : past,
      section("By source", { more: overall }, pagedList(answer.sources, "source", draw, "None.")),
    ];
  },
};

function present(reading) {
  return facts(
    ["Now", [h("b", shownValue(reading)), reading.reason && ` (${reading.reason})`]],
    ["Level", turned(reading)],
    ["Causes", causes(reading)],
    ["Source", [sourceLink(reading.source), reading.updated_at && [", ", ago(reading.updated_at)]]],
    ["Contract", contractLink(reading.contract)],
  );
}

function spans(data) {
  const shown = data && Math.round(data.until - data.since);
  const links = Object.entries(SPANS).map(([text, seconds]) =>
    h("a", { href: here({ seconds }), "aria-current": seconds === shown && "true" }, text),
  );
  return h("nav.spans", { "aria-label": "Time shown" }, links);
}
