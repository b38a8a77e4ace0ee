/** Client for the wirevet service. */

export { Client } from "./client";
export { ClientError } from "./errors";
export type {
  Incident,
  IncidentList,
  IncidentOptions,
  Mute,
  Muted,
  MuteOptions,
  Observation,
  UnmuteOptions,
} from "./incidents";
export type {
  BatchOptions,
  ClientOptions,
  EndOptions,
  FlushOptions,
  HistoryOptions,
  PostOptions,
  StreamOptions,
  ValidateOptions,
  WatchOptions,
} from "./options";
export type {
  Cause,
  ContractInfo,
  Counts,
  Explanation,
  Finding,
  Health,
  HistoryPoint,
  Indicator,
  Level,
  Result,
  Severity,
  SourceHealth,
  Stats,
  Status,
  StreamVerdict,
  Verdict,
} from "./results";
export type { Expansion, SearchHealth, TerminationReason } from "./search-health";
export { SearchHealthAccumulator } from "./search-health";
export type { Stream } from "./stream";
