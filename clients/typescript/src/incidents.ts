/** Incidents and mutes, with the key names of the service's JSON. No I/O. */

import * as pb from "./generated/wirevet/v1/validation";
import { readLevel, readTime } from "./replies";
import type { Cause, Level } from "./results";

/** An amber or red reading, as it was at one time. */
export interface Observation {
  at: string | null;
  level: Level;
  value: number | string | null;
  display: string;
  reason: string;
  causes: Cause[];
}

/** A period in which one source's indicator was amber or red. `value` and so on are as it opened. */
export interface Incident extends Omit<Observation, "at"> {
  id: string;
  source: string;
  indicator: string;
  /** While it is open, the worst level within the hold time. Once closed, the worst of all. */
  level: Level;
  opened_at: string | null;
  opened_level: Level;
  closed_at: string | null;
  worst: Observation;
  recovering_since: string | null;
  /** Once closed: "recovered", "cleared" or "no_data". */
  resolution: string | null;
  muted: boolean;
}

export interface IncidentList {
  /** The open ones, then the closed; of each, the newest first. */
  incidents: Incident[];
  /** How many closed ones `maxClosed` left out. */
  closed_omitted: number;
}

/** What it covers keeps its level, sends nothing, and is left out of the overall level. */
export interface Mute {
  id: string;
  /** A name or a pattern. Null covers all. */
  source: string | null;
  indicator: string | null;
  reason: string;
  created_at: string | null;
  expires_at: string | null;
}

export interface Muted {
  mute: Mute;
  /** Set if it covers nothing at present, as after a typo. */
  warning: string;
}

export interface IncidentOptions {
  id?: string;
  source?: string;
  indicator?: string;
  /** Default: 100. */
  maxClosed?: number;
}

/** It needs a source, an indicator or both. */
export interface MuteOptions {
  source?: string;
  indicator?: string;
  seconds: number;
  reason: string;
}

/** Selects the mutes that have every value given. */
export interface UnmuteOptions {
  id?: string;
  source?: string;
  indicator?: string;
  all?: boolean;
}

export function readIncident(incident: pb.Incident): Incident {
  const { id, source, indicator, muted } = incident;
  const { at, level, ...opening } = readObservation(incident.opening);
  return {
    id,
    source,
    indicator,
    level: readLevel(incident.level),
    opened_at: at,
    opened_level: level,
    closed_at: readTime(incident.closedAt),
    ...opening,
    worst: readObservation(incident.worst),
    recovering_since: readTime(incident.recoveringSince),
    resolution: incident.resolution || null,
    muted,
  };
}

export function readMute(mute = pb.Mute.create()): Mute {
  return {
    id: mute.id,
    source: mute.source || null,
    indicator: mute.indicator || null,
    reason: mute.reason,
    created_at: readTime(mute.createdAt),
    expires_at: readTime(mute.expiresAt),
  };
}

function readObservation(seen = pb.Observation.create()): Observation {
  const { display, reason, causes } = seen;
  const value = seen.number ?? seen.text ?? null;
  return { at: readTime(seen.at), level: readLevel(seen.level), value, display, reason, causes };
}
