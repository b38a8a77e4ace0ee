// The overall level, above every view.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { state } from "../core/state.js";
import { number, stampOf } from "../core/text.js";
import { ago, at, byline, levelWord, link, name, sourceLink } from "./basics.js";
import { causeLink, indicatorAddress } from "./readings.js";

export function levelInTitle() {
  if (!state.lost) return state.latest.level.toUpperCase();
  return state.latest ? `STALE (${levelWord(state.latest.level)})` : "UNKNOWN";
}

export function banner() {
  const { latest, lost } = state;
  if (lost) return frame("unknown.stale", "stale", whyLost(lost), lastKnown(latest));
  const { level, trouble, troubles, troubles_muted: muted } = latest;
  return frame(
    level,
    level,
    trouble ? subject(trouble) : calm(latest),
    byline(
      trouble &&
        (trouble.causes.length > 0 ? causeLink(trouble.causes[0], trouble) : trouble.reason),
      trouble?.since && ["since ", at(trouble.since)],
      troubles > 1 && link(address("incidents"), `${number(troubles - 1)} more amber or red`),
      muted > 0 && link(address("mutes"), `${number(muted)} muted`),
      !trouble && latest.updated_at && ["newest data ", ago(latest.updated_at)],
    ),
  );
}

function frame(classes, word, headline, detail) {
  const verdict = [h("strong", h("i.mark"), word), h("span.headline", headline)];
  const status = h("div.verdict", { role: "status" }, verdict);
  return h(`div.overall.${classes}`, { "data-live": true }, status, detail);
}

function subject({ source, name: indicator }) {
  return [sourceLink(source), ": ", link(indicatorAddress(indicator, source), name(indicator))];
}

function calm({ level, troubles_muted: muted, has_sources: hasSources }) {
  if (level === "green") return `Every ${muted ? "unmuted " : ""}indicator with data is green`;
  if (!hasSources) return "No data yet";
  return "No unmuted indicator has data";
}

function whyLost({ status, message }) {
  if (status === 0) return "The service does not answer. Trying again…";
  if (status < 0) return "Asking the service…";
  const advice = "Reload the page, and give a token that may read as the password.";
  const isToken = status === 401 || status === 403;
  return `The service refuses this page: ${message}. ${isToken ? advice : "Trying again…"}`;
}

function lastKnown(latest) {
  if (!latest) return null;
  const stamp = stampOf(latest.now);
  return byline(
    ["The last known state is from ", at(stamp), " (", ago(stamp), ")"],
    `health ${levelWord(latest.level)}`,
    latest.trouble && subject(latest.trouble),
  );
}
