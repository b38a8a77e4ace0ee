/**
 * Batches that wait on disk for a service: a folder with one file each, in the Python client's
 * format. Processes may share a folder without locks: if two send one file, its batch id makes it
 * count once.
 */

import * as fs from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { ValidateRequest } from "./generated/wirevet/v1/validation";

const FORMAT_VERSION = 1;
const MAGIC = Buffer.from("wirevet-spool\n");
const HEADER_BYTES = MAGIC.length + 6; // then the format version, and the request's CRC-32
// Not ".part": the Python client deletes those unless their writer holds its lock.
const NAME = /^([0-8]\d{18})-([\w-]+)\.(batch|damaged|tmp)$/;
const BLOCK_BYTES = 4096;
const ABANDONED_AFTER_MS = 3_600_000;
export const SCAN_INTERVAL_MS = 2_000;

/** A file was torn or altered, and has been set aside. */
export class DamagedFileError extends Error {}

export interface SpooledBatch {
  name: string;
  id: string;
}

/** A folder of undelivered batches. Its calls block, so only the delivery thread makes them. */
export class Spool {
  /** Oldest first. */
  readonly waiting: SpooledBatch[] = [];
  readonly #skipped = new Set<string>();
  #sizes = new Map<string, number>();
  #usedBytes = 0;
  #listedAt = Number.NEGATIVE_INFINITY;
  #newest = 0n;

  constructor(
    readonly folder: string,
    readonly maxBytes: number,
  ) {}

  /** When nothing is known to wait, looks for what other processes have left. */
  scan(): void {
    if (this.waiting.length > 0) return;
    for (const batch of this.#list()) {
      if (!this.#skipped.has(batch.name)) this.waiting.push(batch);
    }
  }

  /** Returns once the batch would outlive a power cut. */
  add(request: ValidateRequest): void {
    if (performance.now() - this.#listedAt > SCAN_INTERVAL_MS) this.#list();
    const body = ValidateRequest.encode(request).finish();
    const header = Buffer.concat([MAGIC], HEADER_BYTES);
    header.writeUInt32BE(crc32(body), header.writeUInt16BE(FORMAT_VERSION, MAGIC.length));
    const size = footprint(HEADER_BYTES + body.length);
    if (this.#usedBytes + size > this.maxBytes) throw new Error("it is full");

    const now = BigInt(Date.now()) * 1_000_000n;
    this.#newest = now > this.#newest ? now : this.#newest + 1n; // the clock may go back
    const stem = `${String(this.#newest).padStart(19, "0")}-${request.batchId}`;
    this.#writeAtomically(stem, Buffer.concat([header, body]));
    this.#sizes.set(`${stem}.batch`, size);
    this.#usedBytes += size;
    this.waiting.push({ name: `${stem}.batch`, id: request.batchId });
  }

  /** The batch's request, or undefined if another process has delivered it. */
  read({ name }: SpooledBatch): ValidateRequest | undefined {
    const path = join(this.folder, name);
    let content: Buffer;
    try {
      content = fs.readFileSync(path);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
    if (content.length > HEADER_BYTES && content.subarray(0, MAGIC.length).equals(MAGIC)) {
      const version = content.readUInt16BE(MAGIC.length);
      if (version > FORMAT_VERSION) {
        throw new Error(`${name} was written by a newer wirevet, and is left as it is`);
      }
      const body = content.subarray(HEADER_BYTES);
      if (version === FORMAT_VERSION && content.readUInt32BE(MAGIC.length + 2) === crc32(body)) {
        return ValidateRequest.decode(body);
      }
    }
    const aside = path.replace(/batch$/, "damaged");
    fs.renameSync(path, aside);
    throw new DamagedFileError(`a spooled batch is damaged, and is set aside as ${aside}`);
  }

  remove({ name }: SpooledBatch): void {
    fs.rmSync(join(this.folder, name), { force: true });
    this.#usedBytes -= this.#sizes.get(name) ?? 0;
    this.#sizes.delete(name);
  }

  /** Leaves the file for another process. */
  skip({ name }: SpooledBatch): void {
    this.#skipped.add(name);
  }

  /** The folder's batches in order. It also recounts the bytes in use, which others change too. */
  #list(): SpooledBatch[] {
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const batches: SpooledBatch[] = [];
    const sizes = new Map<string, number>();
    for (const name of fs.readdirSync(this.folder).sort()) {
      const [, order, id, kind] = NAME.exec(name) ?? [];
      if (!order || !id) continue;
      const path = join(this.folder, name);
      const stat = () => fs.statSync(path, { throwIfNoEntry: false });
      if (kind === "tmp") {
        const age = Date.now() - (stat()?.mtimeMs ?? 0);
        if (age > ABANDONED_AFTER_MS) fs.rmSync(path, { force: true });
        continue;
      }
      sizes.set(name, this.#sizes.get(name) ?? footprint(stat()?.size ?? 0));
      if (BigInt(order) > this.#newest) this.#newest = BigInt(order);
      if (kind === "batch") batches.push({ name, id });
    }
    this.#sizes = sizes;
    this.#usedBytes = [...sizes.values()].reduce((sum, size) => sum + size, 0);
    this.#listedAt = performance.now();
    return batches;
  }

  #writeAtomically(stem: string, content: Buffer): void {
    const temporary = join(this.folder, `${stem}.tmp`);
    try {
      fs.writeFileSync(temporary, content, { flag: "wx", mode: 0o600 });
      sync(temporary, "r+");
      fs.renameSync(temporary, join(this.folder, `${stem}.batch`));
    } finally {
      fs.rmSync(temporary, { force: true });
    }
    if (process.platform !== "win32") sync(this.folder, "r"); // Windows cannot sync a folder
  }
}

function sync(path: string, mode: string): void {
  const descriptor = fs.openSync(path, mode);
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** From gzip's trailer, since `zlib.crc32` needs Node 20.15. */
function crc32(data: Uint8Array): number {
  const stored = gzipSync(data, { level: 0 });
  return stored.readUInt32LE(stored.length - 8);
}

function footprint(size: number): number {
  return Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
}
