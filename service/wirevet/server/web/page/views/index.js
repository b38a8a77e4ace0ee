// Which view an address names.
// A view has a `title`, the name of its `feed`, and `draw(answer, place)`. One that `isFixed` is
// fetched once, and one that `worksWithoutStore` is drawn even while only health is known.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { heading, link, note } from "../parts/basics.js";
import { check } from "./check.js";
import { contract, contracts } from "./contracts.js";
import { drift } from "./drift.js";
import { incident, incidents } from "./incidents.js";
import { indicator } from "./indicator.js";
import { mutes } from "./mutes.js";
import { overview } from "./overview.js";
import { findings, message, rejected } from "./rejected.js";
import { source, sources } from "./sources.js";

const ROUTES = [
  { kind: "", label: "Overview", all: overview },
  { kind: "incidents", label: "Incidents", all: incidents, one: incident },
  { kind: "sources", label: "Sources", all: sources, one: source },
  { kind: "findings", label: "Findings", all: findings },
  { kind: "rejected", label: "Rejected", all: rejected, one: message },
  { kind: "drift", label: "Drift", all: drift },
  { kind: "contracts", label: "Contracts", all: contracts, one: contract },
  { kind: "mutes", label: "Mutes", all: mutes },
  { kind: "check", label: "Check", all: check },
  { kind: "indicators", all: overview, one: indicator },
];

const nowhere = {
  title: "No such view",
  feed: "banner",
  draw: () => [heading("No such view"), note("Start from ", link("#/", "the overview"), ".")],
};

export function viewAt({ kind, name }) {
  return ROUTES.find((each) => each.kind === kind)?.[name ? "one" : "all"] ?? nowhere;
}

export function menu(place) {
  return ROUTES.filter((each) => each.label).map(({ kind, label }) =>
    h("a", { href: address(kind), "aria-current": kind === place.kind && "page" }, label),
  );
}
