/** The types of the TypeScript client, as released. */

export type Status = "accepted" | "rejected" | "ignored";
export type Severity = "error" | "warning" | "info";
export type Level = "green" | "amber" | "red" | "unknown";

export interface Finding {
  code: string;
  severity: Severity;
  path: string;
  message: string;
  line?: number;
}

export interface Verdict {
  status: Status;
  findings: Finding[];
  values: Record<string, unknown>;
  contract: string | null;
  version: number | null;
  line: number;
}

export interface Counts {
  messages: number;
  accepted: number;
  rejected: number;
  ignored: number;
}

export interface StreamVerdict {
  findings: Finding[];
  values: Record<string, unknown>;
  contract: string | null;
}

export interface Result {
  counts: Counts;
  verdicts: Verdict[];
  stream: StreamVerdict | null;
  health: Health | null;
  duplicate: boolean;
}

export interface Health {
  level: Level;
  updated_at: string | null;
  indicators: Record<string, Indicator>;
}

export interface SourceHealth {
  value: number | string | null;
  level: Level;
}

export interface Indicator extends SourceHealth {
  representation: string;
  updated_at: string | null;
  source: string;
  samples: number;
  reason: string;
  sources: Record<string, SourceHealth>;
  display: string;
  color?: string;
  checker?: string;
}

export interface HistoryPoint extends SourceHealth {
  at: string | null;
  source: string;
  display: string;
  samples: number;
}

export interface ContractInfo {
  name: string;
  description: string;
  versions: number[];
  indicators: string[];
  files: Record<string, string>;
}

export interface ClientOptions {
  source?: string | undefined;
  contract?: string | undefined;
  timeoutMs?: number | undefined;
  token?: string | undefined;
  tls?: boolean | undefined;
  tlsCa?: string | Uint8Array | undefined;
  tlsClientCert?: string | Uint8Array | undefined;
  tlsClientKey?: string | Uint8Array | undefined;
}

export interface ValidateOptions {
  contract?: string | undefined;
  dryRun?: boolean | undefined;
}

export interface BatchOptions extends ValidateOptions {
  allVerdicts?: boolean | undefined;
  wholeStream?: boolean | undefined;
  batchId?: string | undefined;
}

export interface StreamOptions extends ValidateOptions {
  allVerdicts?: boolean | undefined;
  replay?: boolean | undefined;
  onVerdict?: ((verdict: Verdict) => unknown) | undefined;
}

export interface EndOptions {
  exitCode?: number | null | undefined;
  signal?: number | string | null | undefined;
  stderrTail?: Uint8Array | string | undefined;
  firstChunkSeconds?: number | undefined;
  durationSeconds?: number | undefined;
  cutOff?: boolean | undefined;
  credential?: string | undefined;
}

export interface HistoryOptions {
  seconds?: number | undefined;
}

export interface WatchOptions {
  signal?: AbortSignal | undefined;
}

export interface Stream {
  write(data: Uint8Array): Promise<void>;
  send(message: unknown): Promise<void>;
  stall(silentSeconds: number): Promise<void>;
  end(options?: EndOptions): Promise<Result & { stream: StreamVerdict }>;
  close(): Promise<void>;
}

export declare class Client {
  constructor(address: string | readonly string[], options?: ClientOptions);
  validate(message: unknown, options?: ValidateOptions): Promise<Verdict>;
  validateBatch(messages: readonly unknown[], options?: BatchOptions): Promise<Result>;
  stream(options?: StreamOptions): Stream;
  health(): Promise<Health>;
  history(options?: HistoryOptions): Promise<Record<string, HistoryPoint[]>>;
  watchHealth(options?: WatchOptions): AsyncGenerator<Health, void>;
  contracts(): Promise<ContractInfo[]>;
  contract(name: string): Promise<ContractInfo>;
  close(): Promise<void>;
}

export declare class ClientError extends Error {
  readonly name: "ClientError";
  readonly code: string;
  readonly retryable: boolean;
  readonly retryAfterMs: number | null;
  constructor(message: string, code?: string, options?: { retryAfterMs?: number | null });
}
