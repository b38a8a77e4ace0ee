/** The statistics that a solver reports about its search, gathered as it runs. */

import { requireKnown } from "./options";

const REASONS = ["goal_found", "max_nodes", "frontier_exhausted", "error"] as const;

export type TerminationReason = (typeof REASONS)[number];

/** A node taken from the frontier. */
export interface Expansion {
  /** Its cost so far. */
  g: number;
  /** Its estimate. */
  h: number;
  /** How many nodes it generated. */
  successors?: number | undefined;
  /** The size of the open set once they were added. */
  frontierSize?: number | undefined;
}

/** `metrics.searchHealth` of a `solver.complete` message. */
export interface SearchHealth {
  searchHealthVersion: 1;
  nodesExpanded: number;
  frontierPeak: number;
  hMin: number;
  hMax: number;
  hMean: number;
  hVariance: number;
  fMin: number;
  fMax: number;
  pctSameH: number;
  terminationReason: TerminationReason;
  branchingEstimate: number;
}

/**
 * Builds `metrics.searchHealth` for one search, in constant time an expansion. Memory grows only
 * with the number of distinct h values, which the modal share needs.
 */
export class SearchHealthAccumulator {
  readonly #hCounts = new Map<number, number>();
  #nodes = 0;
  #successors = 0;
  #frontierPeak = 0;
  #modalCount = 0;
  #hMean = 0;
  #hSquaredDeviations = 0;
  #hMin = Number.POSITIVE_INFINITY;
  #hMax = Number.NEGATIVE_INFINITY;
  #fMin = Number.POSITIVE_INFINITY;
  #fMax = Number.NEGATIVE_INFINITY;

  get nodesExpanded(): number {
    return this.#nodes;
  }

  recordExpansion(expansion: Expansion): void {
    // Only the first, to keep this loop cheap: a misspelt key is misspelt every time.
    if (this.#nodes === 0) requireKnown(expansion, ["g", "h", "successors", "frontierSize"]);
    const { g, h, successors = 0, frontierSize = 0 } = expansion;
    const f = g + h;
    if (!(Number.isFinite(g) && Number.isFinite(h) && Number.isFinite(f))) {
      throw new TypeError(`g, h and their sum must be finite numbers; found ${g} and ${h}.`);
    }
    if (!(isCount(successors) && isCount(frontierSize))) {
      throw new TypeError(
        `successors and frontierSize are counts; found ${successors} and ${frontierSize}.`,
      );
    }
    // Welford's update. For a constant h every deviation, and so the variance, is exactly 0.
    const deviation = h - this.#hMean;
    const mean = this.#hMean + deviation / (this.#nodes + 1);
    const squaredDeviations = this.#hSquaredDeviations + deviation * (h - mean);
    if (!Number.isFinite(squaredDeviations)) {
      throw new TypeError(`h is ${h}, too far from the others for a finite variance.`);
    }
    const sameH = (this.#hCounts.get(h) ?? 0) + 1;
    this.#hCounts.set(h, sameH);
    this.#modalCount = Math.max(this.#modalCount, sameH);
    this.#nodes++;
    this.#hMean = mean;
    this.#hSquaredDeviations = squaredDeviations;
    this.#hMin = Math.min(this.#hMin, h);
    this.#hMax = Math.max(this.#hMax, h);
    this.#fMin = Math.min(this.#fMin, f);
    this.#fMax = Math.max(this.#fMax, f);
    this.#successors += successors;
    this.#frontierPeak = Math.max(this.#frontierPeak, frontierSize);
  }

  /** Null if no node was expanded. */
  finish(terminationReason: TerminationReason): SearchHealth | null {
    if (!REASONS.includes(terminationReason)) {
      const found = JSON.stringify(terminationReason);
      throw new TypeError(`The reason must be one of ${REASONS.join(", ")}; found ${found}.`);
    }
    if (this.#nodes === 0) return null;
    return {
      searchHealthVersion: 1,
      nodesExpanded: this.#nodes,
      frontierPeak: this.#frontierPeak,
      hMin: this.#hMin,
      hMax: this.#hMax,
      hMean: this.#hMean,
      hVariance: this.#hSquaredDeviations / this.#nodes,
      fMin: this.#fMin,
      fMax: this.#fMax,
      pctSameH: this.#modalCount / this.#nodes,
      terminationReason,
      branchingEstimate: this.#successors / this.#nodes,
    };
  }
}

function isCount(value: number): boolean {
  return Number.isInteger(value) && value >= 0;
}
