/** Client for the wirevet service. */

export { Client } from "./client";
export { ClientError } from "./errors";
export type {
  BatchOptions,
  ClientOptions,
  EndOptions,
  HistoryOptions,
  StreamOptions,
  ValidateOptions,
  WatchOptions,
} from "./options";
export type {
  ContractInfo,
  Counts,
  Finding,
  Health,
  HistoryPoint,
  Indicator,
  Level,
  Result,
  Severity,
  SourceHealth,
  Status,
  StreamVerdict,
  Verdict,
} from "./results";
export type { Stream } from "./stream";
