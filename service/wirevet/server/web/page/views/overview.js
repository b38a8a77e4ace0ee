import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { number } from "../core/text.js";
import { columns, link, section } from "../parts/basics.js";
import { findingsSection, rejectedSection } from "../parts/findings.js";
import { incidentRow } from "../parts/incidents.js";
import { list, tiles } from "../parts/lists.js";
import { indicatorList, sourceRow } from "../parts/readings.js";
import { welcome } from "../parts/welcome.js";

const MOST_SOURCES = 9;

export const overview = {
  title: "Overview",
  feed: "overview",
  worksWithoutStore: true,
  draw(answer) {
    const isEmpty = answer.sources.length === 0 && answer.closed.length === 0;
    return [
      h("h1.unseen", { tabindex: -1 }, "Overview"),
      !isEmpty && incidents(answer),
      !answer.has_sources && welcome(answer),
      (answer.rejected.length > 0 || answer.findings.length > 0) &&
        columns(rejectedSection(answer, "", "of the worst sources"), findingsSection(answer)),
      !isEmpty && sources(answer),
      !isEmpty &&
        section(
          "Indicators",
          { hint: "each by its worst source" },
          indicatorList(answer.indicators),
        ),
    ];
  },
};

function incidents({
  incidents: open,
  incidents_omitted: omitted,
  closed,
  has_past: isRead,
  troubles,
}) {
  const all = omitted > 0 ? `All ${number(open.length + omitted)} open` : "All incidents";
  // Only the first few spell out their causes, so that the rest of the page stays within reach.
  const draw = (each) => incidentRow(each, { withCauses: open.indexOf(each) < 2 });
  return [
    section(
      "Open incidents",
      { more: link(address("incidents"), all) },
      list(open, draw, isRead && troubles === 0 ? "None." : "Not read yet."),
    ),
    open.length === 0 &&
      closed.length > 0 &&
      section("Lately closed", {}, list(closed, incidentRow)),
  ];
}

function sources({ sources: all, sources_omitted: omitted }) {
  const count = all.length + omitted;
  const more = count > MOST_SOURCES && link(address("sources"), `All ${number(count)}`);
  const rows = tiles(all.slice(0, MOST_SOURCES), sourceRow, "None now.");
  return section("Sources", { hint: "worst first, with counts of the last 24 h", more }, rows);
}
