/** What the client's calls return. */

export type Status = "accepted" | "rejected" | "ignored";
export type Severity = "error" | "warning" | "info";
export type Level = "green" | "amber" | "red" | "unknown";

/** An error, warning or note about a message or a stream. */
export interface Finding {
  /** Stable, such as "invalid_enum". */
  code: string;
  severity: Severity;
  /** A JSON Pointer into the message; empty for the whole of it. */
  path: string;
  /** For people. The wording may change. */
  message: string;
  /** The line that a stream's finding refers to, or the field's own in an indented message. */
  line?: number;
}

/** The verdict on one message. */
export interface Verdict {
  status: Status;
  findings: Finding[];
  /** An accepted message's extracted values. An integer beyond 2^53 - 1 is a bigint. */
  values: Record<string, unknown>;
  contract: string | null;
  version: number | null;
  /** From 1: the line in a stream, or the position in a batch. */
  line: number;
  /** With `convertTo`: JSON text, so big integers stay exact. Unset if a finding says why not. */
  converted?: string;
}

/** How many messages got each status. */
export interface Counts {
  messages: number;
  accepted: number;
  rejected: number;
  ignored: number;
}

/** The verdict on a stream as a whole. */
export interface StreamVerdict {
  findings: Finding[];
  values: Record<string, unknown>;
  contract: string | null;
}

/** The outcome of a batch or a stream. */
export interface Result {
  counts: Counts;
  /** Those with findings, unless all were asked for. */
  verdicts: Verdict[];
  /** Null for a batch that was not a whole stream. */
  stream: StreamVerdict | null;
  /** The health of this stream alone, or with those in the `groupState` that it was given. */
  health: Health | null;
  /** The batch id or stream id was recorded before, so this was not. */
  duplicate: boolean;
  /** Set if the stream named a group: pass it to the group's next stream. */
  groupState?: Uint8Array;
}

/** The object that `wirevet doctor --format json` prints, with its key names. */
export interface Health {
  level: Level;
  updated_at: string | null;
  indicators: Record<string, Indicator>;
}

/** The findings of one code and path that are behind an amber or red. */
export interface Cause {
  code: string;
  path: string;
  count: number;
  /** That of one of them. */
  message: string;
}

/** One source's reading for one indicator. */
export interface SourceHealth {
  /** Null when there is no data. */
  value: number | string | null;
  level: Level;
}

/** Since when, and why, a source has its level. */
export interface Explanation {
  since: string | null;
  reason: string;
  /** What is behind an amber or red, the commonest first. */
  causes: Cause[];
  /** Whether a mute covers it, which leaves it out of the overall level. */
  muted: boolean;
}

/** One indicator, as its worst source has it. */
export interface Indicator extends SourceHealth, Explanation {
  /** "float_0_1", "float", "enum" or "binary". */
  representation: string;
  updated_at: string | null;
  source: string;
  samples: number;
  sources: Record<string, SourceHealth>;
  display: string;
  color?: string;
  checker?: string;
  /** For the sources that are amber, red or muted, if there are any. */
  source_details?: Record<string, Explanation>;
}

/** An indicator at one time. */
export interface HistoryPoint extends SourceHealth {
  at: string | null;
  source: string;
  display: string;
  samples: number;
}

/** What became of the posted messages. Each is in one of the next six counts. */
export interface Stats {
  posted: number;
  accepted: number;
  rejected: number;
  ignored: number;
  dropped: number;
  /** Waiting, or sent and not yet answered. */
  queued: number;
  /** Written to the spool, and not since delivered by this client. */
  spooled: number;
  /** The dropped messages, by reason. */
  dropReasons: Record<string, number>;
  /** Posted by other clients, and delivered from the spool by this one. */
  recovered: number;
}

/** A contract that the service has in force. */
export interface ContractInfo {
  name: string;
  description: string;
  versions: number[];
  indicators: string[];
  /** Text by file name. Empty in a listing. */
  files: Record<string, string>;
}
