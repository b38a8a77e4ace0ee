// Everything is built from elements and text nodes. Nothing here parses HTML.

const POLL_MS = 2000;
const PATIENCE_MS = 4000;
// Without the credentials that the page's own URL may hold, which fetch refuses.
const STATUS_URL = new URL("status.json", location.origin + location.pathname);
const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];

const drawn = new Map();
let latest = { level: "unknown", indicators: [], sources: [], findings: [], rejected: [] };
let heardAt = null;
let timer = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function duration(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return `${Math.max(Math.round(seconds / size), 0)} ${unit}`;
}

const number = (value) => value.toLocaleString("en");
const badge = (level) => element("span", `badge ${level}`, element("i", "mark"), level);
const note = (text) => element("p", "note", text);

// A long name breaks after an underscore rather than in a word.
const heading = (name) =>
  element("h3", "", ...name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]));

function age(stamp) {
  return stamp && Object.assign(element("time"), { dateTime: stamp, title: stamp });
}

function byline(...parts) {
  const spaced = parts.filter(Boolean).flatMap((part) => [" · ", part]);
  return element("p", "quiet", ...spaced.slice(1));
}

function bar(point) {
  if (!point) return element("span", "bar");
  const fill = element("span", "fill");
  fill.style.height = `${15 + 85 * (point.height ?? 0)}%`;
  const title = `${point.at}: ${point.display} ${point.level}`;
  return Object.assign(element("span", `bar ${point.level}`, fill), { title });
}

function trend({ seconds, bars }) {
  const levels = bars.map((point) => point?.level);
  const worst = ["red", "amber", "green"].find((level) => levels.includes(level)) ?? "unknown";
  const chart = element("div", "bars", ...bars.map(bar));
  chart.role = "img";
  chart.ariaLabel = `At worst ${worst} in the last ${duration(seconds)}`;
  const ends = [`${duration(seconds)} ago`, "now"].map((text) => element("span", "", text));
  return element("div", "trend", chart, element("div", "axis", ...ends));
}

function indicator(each) {
  return element(
    "li", "indicator",
    element("div", "line", heading(each.name), badge(each.level)),
    element("p", "value", each.display || "no data"),
    each.reason !== "no data" && element("p", "", each.reason),
    byline(element("bdi", "", each.source), age(each.updated_at)),
    each.trend && trend(each.trend),
  );
}

function source(each) {
  const counts = Object.entries(each.counts ?? {}).filter(([, count]) => count);
  return element(
    "li", "",
    element("div", "line", heading(each.name), badge(each.level)),
    each.troubles.length && element("p", "", each.troubles.join(", ")),
    byline(
      ...counts.map(([status, count]) => `${number(count)} ${status}`),
      age(each.last_seen),
    ),
  );
}

function sentence({ path, message }) {
  return [path && element("code", "", path), path && ": ", message];
}

function finding(each) {
  const count = element("span", "count", `${number(each.count)} ×`);
  return element(
    "li", "",
    element("div", "line", heading(each.code), count),
    element("p", "", ...sentence(each)),
    byline(each.severity, each.contract, age(each.at)),
  );
}

function rejected(each) {
  const why = (one) => element("p", "", element("b", "", one.code), " ", ...sentence(one));
  return element(
    "li", "",
    ...each.findings.map(why),
    each.findings_omitted && element("p", "", `and ${number(each.findings_omitted)} more`),
    element("pre", "", each.message ?? "(too large to keep)"),
    byline(element("bdi", "", each.source), each.contract, `id ${each.id}`, age(each.at)),
  );
}

function list(items, draw, whenEmpty) {
  return items.length ? element("ul", "", ...items.map(draw)) : note(whenEmpty);
}

// An indicator with nothing to show, now or earlier, takes no card.
function board(indicators) {
  if (!indicators.length) return note("None yet. Try wirevet send, or POST /v1/validate.");
  const known = (each) => each && each.level !== "unknown";
  const telling = indicators.filter((each) => known(each) || each.trend?.bars.some(known));
  const blank = indicators.filter((each) => !telling.includes(each)).map((each) => each.name);
  return [
    telling.length && element("ul", "", ...telling.map(indicator)),
    blank.length && note(`No data: ${blank.join(", ")}`),
  ];
}

function summary({ level, indicators }) {
  const names = indicators.filter((each) => each.level === level).map((each) => each.name);
  if (level === "unknown") return "No data yet";
  if (level === "green") return "Every indicator with data is green";
  return names.slice(0, 4).join(", ") + (names.length > 4 ? ` and ${names.length - 4} more` : "");
}

// Only what has changed is drawn again, so that selected text stays selected.
function update(id, content, draw) {
  const key = JSON.stringify(content);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  document.getElementById(id).replaceChildren(...[draw()].flat().filter(Boolean));
}

function show(status, trouble) {
  const { level, indicators, sources, sources_omitted: omitted, findings } = status;
  const headline = trouble ?? summary(status);
  const since = trouble ? heardAt && new Date(status.now * 1000).toISOString() : status.updated_at;
  document.title = `${level.toUpperCase()} · wirevet`;
  document.getElementById("overall").className = level;
  update("verdict", [level, headline], () => [
    element("strong", "", element("i", "mark"), level),
    element("span", "", headline),
  ]);
  update("evidence", [trouble, since], () =>
    since ? [trouble ? "Last answer " : "Newest evidence ", age(since)] : [],
  );
  update("indicators", indicators, () => board(indicators));
  update("sources", [sources, omitted], () => [
    list(sources, source, "None yet."),
    omitted && note(`And ${number(omitted)} more, none of them worse.`),
  ]);
  update("findings", findings, () => list(findings, finding, "None."));
  update("rejected", status.rejected, () => list(status.rejected, rejected, "None."));
  // Ages go by the service's clock, which this device's may not agree with.
  const now = status.now + (Date.now() - heardAt) / 1000;
  for (const time of document.querySelectorAll("time")) {
    time.textContent = `${duration(now - Date.parse(time.dateTime) / 1000)} ago`;
  }
}

// What is left when nobody vouches for it any more.
function showLost(trouble) {
  const blank = (each) => ({ ...each, level: "unknown", trend: null, troubles: [] });
  const [indicators, sources] = [latest.indicators.map(blank), latest.sources.map(blank)];
  show({ ...latest, level: "unknown", indicators, sources }, trouble);
}

async function poll() {
  timer = null;
  let trouble = "The service does not answer. Trying again…";
  try {
    const response = await fetch(STATUS_URL, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if ([401, 403].includes(response.status)) trouble = "The service no longer lets this page in.";
    if (!response.ok) throw new Error(response.statusText);
    latest = await response.json();
    heardAt = Date.now();
    show(latest);
  } catch {
    showLost(trouble);
  } finally {
    timer = setTimeout(poll, POLL_MS);
  }
}

// A hidden tab is hardly ever woken, so what it shows on its return may be hours old.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  if (Date.now() - heardAt > POLL_MS + PATIENCE_MS) showLost("Asking the service…");
  if (timer === null) return;
  clearTimeout(timer);
  poll();
});

poll();
