import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import {
  at,
  badge,
  byline,
  columns,
  facts,
  heading,
  link,
  name,
  note,
  section,
  sourceLink,
} from "../parts/basics.js";
import { chart, turnList } from "../parts/chart.js";
import { rejectedSection } from "../parts/findings.js";
import { incidentName, incidentRow, length, tags, telling } from "../parts/incidents.js";
import { filters, pagedList } from "../parts/lists.js";
import { muting } from "../parts/mutes.js";
import { causes, indicatorAddress, shownValue } from "../parts/readings.js";

const RESOLUTIONS = {
  recovered: "it recovered",
  cleared: "the indicator was no longer shown",
  no_data: "the indicator had no data",
  forgotten: "the source was forgotten",
};

export const incidents = {
  title: "Incidents",
  feed: "incidents",
  draw: (answer) => [
    heading("Incidents"),
    byline("The open ones by urgency, then the closed ones, newest first."),
    filters("source"),
    pagedList(answer, "incident", incidentRow, "There has been none."),
  ],
};

export const incident = {
  title: "Incident",
  feed: "incident",
  draw(answer, { name: id }) {
    const it = answer.incident;
    if (!it) {
      const all = link(address("incidents"), "All incidents");
      return [
        heading("No such incident"),
        note(`There is no incident ${id}. It may have aged out. `, all),
      ];
    }
    const { source, indicator, current, worst } = it;
    const wrong = causes(telling(it));
    return [
      heading(incidentName(it), { kind: `Incident ${id}`, after: [badge(it.level), tags(it)] }),
      byline(
        length(it),
        ["source ", sourceLink(source)],
        ["indicator ", link(indicatorAddress(indicator, source), name(indicator))],
      ),
      facts(
        ["Opened", observed({ ...it, level: it.opened_level }, it.opened_at)],
        ["Worst", observed(worst, worst.at)],
        ["Now", current && observed(current)],
        ["Recovering", !it.closed_at && it.recovering_since && ["since ", at(it.recovering_since)]],
        ["Closed", it.closed_at && [at(it.closed_at), `: ${RESOLUTIONS[it.resolution]}`]],
        ["Causes", wrong],
      ),
      !it.closed_at && muting(answer.mutes, "Mute it", { source, indicator }),
      section("History", {}, chart(answer.chart)),
      columns(
        rejectedSection(answer, source, "of this source, at that time"),
        section("Changes of level", {}, turnList(answer.turns)),
      ),
    ];
  },
};

function observed(reading, stamp) {
  const value = [h("b", shownValue(reading)), reading.reason && ` (${reading.reason})`];
  return [badge(reading.level), " ", stamp && [at(stamp), ", "], value];
}
