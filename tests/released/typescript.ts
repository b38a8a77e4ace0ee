/** Compiles only while programs written against the released TypeScript client still would. */

import type * as Now from "../../clients/typescript/dist/index.js";
import type * as Then from "./0.1.0/client.js";

/** Every member is still there, and whatever a program could pass is still taken. */
type Takes<New, Old extends New & Partial<Record<Exclude<keyof Old, keyof New>, never>>> = Old;
/** Every member is still there, and holds nothing that a program did not expect. */
type Gives<New extends Old & Record<Exclude<keyof Old, keyof New>, never>, Old> = New;

export type Compatible = [
  Takes<Now.BatchOptions, Then.BatchOptions>,
  Takes<Now.ClientOptions, Then.ClientOptions>,
  Takes<Now.EndOptions, Then.EndOptions>,
  Takes<Now.HistoryOptions, Then.HistoryOptions>,
  Takes<Now.StreamOptions, Then.StreamOptions>,
  Takes<Now.ValidateOptions, Then.ValidateOptions>,
  Takes<Now.WatchOptions, Then.WatchOptions>,
  Gives<Now.Client, Then.Client>,
  Gives<Now.ClientError, Then.ClientError>,
  Gives<Now.ContractInfo, Then.ContractInfo>,
  Gives<Now.Counts, Then.Counts>,
  Gives<Now.Finding, Then.Finding>,
  Gives<Now.Health, Then.Health>,
  Gives<Now.HistoryPoint, Then.HistoryPoint>,
  Gives<Now.Indicator, Then.Indicator>,
  Gives<Now.Result, Then.Result>,
  Gives<Now.SourceHealth, Then.SourceHealth>,
  Gives<Now.Stream, Then.Stream>,
  Gives<Now.StreamVerdict, Then.StreamVerdict>,
  Gives<Now.Verdict, Then.Verdict>,
  Takes<ConstructorParameters<typeof Now.Client>, ConstructorParameters<typeof Then.Client>>,
];
