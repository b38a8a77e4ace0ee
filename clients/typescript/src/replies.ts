/** The service's replies to plain objects. No I/O. */

import * as pb from "./generated/wirevet/v1/validation";
import { decodeValues } from "./json";
import type {
  ContractInfo,
  Explanation,
  Finding,
  Health,
  HistoryPoint,
  Indicator,
  Level,
  Result,
  Severity,
  SourceHealth,
  Status,
  Verdict,
} from "./results";

// A newer service may send enum values that are missing here: treat those as the worst case.
const STATUSES: Record<number, Status> = {
  [pb.Status.STATUS_ACCEPTED]: "accepted",
  [pb.Status.STATUS_IGNORED]: "ignored",
};
const SEVERITIES: Record<number, Severity> = {
  [pb.Severity.SEVERITY_INFO]: "info",
  [pb.Severity.SEVERITY_WARNING]: "warning",
};
const LEVELS: Record<number, Level> = {
  [pb.Level.LEVEL_GREEN]: "green",
  [pb.Level.LEVEL_AMBER]: "amber",
  [pb.Level.LEVEL_RED]: "red",
};

export function readResult(
  reply: pb.ValidateResponse | pb.ValidateStreamResponse,
  verdicts: Verdict[],
): Result {
  const { stream } = reply;
  return {
    counts: pb.Counts.create(reply.counts),
    verdicts,
    stream: stream
      ? {
          findings: stream.findings.map(readFinding),
          values: decodeValues(stream.valuesJson),
          contract: stream.contract || null,
        }
      : null,
    health: stream?.health ? readHealth(stream.health) : null,
    duplicate: reply.duplicate,
    ...(stream?.groupState.length ? { groupState: stream.groupState } : {}),
  };
}

export function readVerdict(verdict: pb.Verdict): Verdict {
  return {
    status: STATUSES[verdict.status] ?? "rejected",
    findings: verdict.findings.map(readFinding),
    values: decodeValues(verdict.valuesJson),
    contract: verdict.contract || null,
    version: verdict.version ?? null,
    line: verdict.line,
    ...(verdict.convertedJson && { converted: verdict.convertedJson }),
  };
}

function readFinding({ code, severity, path, message, line }: pb.Finding): Finding {
  const finding = { code, severity: SEVERITIES[severity] ?? "error", path, message };
  return line === undefined ? finding : { ...finding, line };
}

export function readHealth(health = pb.Health.create()): Health {
  return {
    level: readLevel(health.level),
    updated_at: readTime(health.updatedAt),
    indicators: byName(health.indicators, readIndicator),
  };
}

function readIndicator(indicator: pb.Indicator): Indicator {
  const { representation, source, samples, display, color, checker } = indicator;
  const detailed = new Map([...indicator.sources].filter(([, each]) => hasDetails(each)));
  return {
    representation,
    ...readReading(indicator),
    updated_at: readTime(indicator.updatedAt),
    source,
    samples,
    sources: byName(indicator.sources, readReading),
    display,
    ...(color && { color }),
    ...(checker && { checker }),
    ...readExplanation(indicator),
    ...(detailed.size > 0 && { source_details: byName(detailed, readExplanation) }),
  };
}

function hasDetails({ level, muted }: pb.SourceHealth): boolean {
  return muted || LEVELS[level] === "amber" || LEVELS[level] === "red";
}

function readExplanation({ since, reason, causes, muted }: pb.SourceHealth): Explanation {
  return { since: readTime(since), reason, causes, muted };
}

export function readHistory(reply: pb.GetHistoryResponse): Record<string, HistoryPoint[]> {
  return byName(reply.indicators, (trend) =>
    trend.points.map((point) => {
      const { source, display, samples } = point;
      return { at: readTime(point.at), ...readReading(point), source, display, samples };
    }),
  );
}

function readReading(reading: pb.SourceHealth | pb.HistoryPoint): SourceHealth {
  return {
    value: reading.number ?? reading.text ?? null,
    level: readLevel(reading.level),
  };
}

export function readLevel(level: pb.Level): Level {
  return LEVELS[level] ?? "unknown";
}

export function readTime(time: Date | undefined): string | null {
  return time ? time.toISOString().replace(/\.\d+Z$/, "Z") : null;
}

export function readContract(
  contract = pb.Contract.create(),
  files = new Map<string, string>(),
): ContractInfo {
  const { name, description, versions, indicators } = contract;
  return { name, description, versions, indicators, files: byName(files, String) };
}

function byName<T, U>(map: Map<string, T>, read: (value: T) => U): Record<string, U> {
  const sorted = [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(sorted.map(([name, value]) => [name, read(value)]));
}
