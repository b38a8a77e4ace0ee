import { address } from "../core/address.js";
import {
  ago,
  badge,
  byline,
  columns,
  heading,
  link,
  name,
  note,
  section,
  tag,
} from "../parts/basics.js";
import { findingsSection, rejectedSection } from "../parts/findings.js";
import { incidentRow } from "../parts/incidents.js";
import { list, pagedList, tiles } from "../parts/lists.js";
import { muting } from "../parts/mutes.js";
import { indicatorList, sourceRow, traffic } from "../parts/readings.js";
import { useRow } from "./contracts.js";

export const sources = {
  title: "Sources",
  feed: "sources",
  worksWithoutStore: true,
  draw: (answer) => [
    heading("Sources"),
    byline("The worst first, with counts of the last 24 h."),
    pagedList(answer, "source", sourceRow, "No source has sent anything yet."),
  ],
};

export const source = {
  title: "Source",
  feed: "source",
  worksWithoutStore: true,
  draw(answer, { name: source }) {
    const { source: about, incidents, versions } = answer;
    const after = about && [badge(about.level), about.muted && tag("muted")];
    const head = heading(name(source), { kind: "Source", after });
    if (!about && incidents.length + answer.rejected.length === 0) {
      return [
        head,
        note("The service knows no such source. ", link(address("sources"), "All sources")),
      ];
    }
    const counts = traffic(answer.counts).join(", ");
    const allIncidents = link(address("incidents", "", { source }), "All its incidents");
    const drift = link(address("drift", "", { source }), "Its drift");
    return [
      head,
      byline(
        about ? about.absence : "retired: it no longer counts towards health",
        about?.last_seen && ["last seen ", ago(about.last_seen)],
        counts && `${counts} in the last 24 h`,
      ),
      muting(answer.mutes, "Mute this source", { source }),
      incidents.length > 0 &&
        section("Incidents", { more: allIncidents }, list(incidents, incidentRow)),
      columns(rejectedSection(answer, source), findingsSection(answer, source)),
      section("Indicators", {}, indicatorList(answer.indicators, source)),
      versions.length > 0 &&
        section(
          "What it sends",
          { more: drift },
          tiles(versions, (each) => useRow(each, "contract")),
        ),
    ];
  },
};
