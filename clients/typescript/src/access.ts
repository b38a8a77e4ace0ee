/** Client credentials: the bearer token and TLS. Bad settings are reported before any call. */

import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { type ChannelCredentials, credentials } from "@grpc/grpc-js";
import type { ClientOptions } from "./options";

/** The token given, or else the environment's. Empty if there is none. */
export function bearerToken(given: string | undefined): string {
  const token = given ?? process.env.WIREVET_TOKEN ?? "";
  if (typeof token !== "string" || !/^[!-~]*$/.test(token.trim())) {
    const name = given === undefined ? "WIREVET_TOKEN" : "The token";
    throw new TypeError(`${name} must be one word of printable ASCII.`);
  }
  return token.trim();
}

/** The contents of the PEM files, read once so that every thread uses the same. */
export type TlsFiles = Record<"ca" | "cert" | "key", Uint8Array | null>;

/** Null for plain text. */
export function readTls(options: ClientOptions): TlsFiles | null {
  const { tls, tlsCa, tlsClientCert, tlsClientKey } = options;
  if (!(tls || tlsCa || tlsClientCert || tlsClientKey)) return null;
  if (!tlsClientCert !== !tlsClientKey) {
    throw new TypeError("tlsClientCert and tlsClientKey must be given together.");
  }
  return {
    ca: read("tlsCa", tlsCa),
    cert: read("tlsClientCert", tlsClientCert),
    key: read("tlsClientKey", tlsClientKey),
  };
}

export function channelCredentials(tls: TlsFiles | null): ChannelCredentials {
  if (!tls) return credentials.createInsecure();
  const [ca, cert, key] = [tls.ca, tls.cert, tls.key].map((each) => each && Buffer.from(each));
  try {
    // Node would take any bytes, and later report a service that cannot be trusted.
    if (ca) new X509Certificate(ca);
  } catch {
    throw new TypeError("tlsCa holds no PEM certificate.");
  }
  try {
    return credentials.createSsl(ca, key, cert);
  } catch {
    throw new TypeError(
      "tlsClientCert and tlsClientKey are not a PEM certificate and its unencrypted key.",
    );
  }
}

function read(option: string, file: string | Uint8Array | undefined): Buffer | null {
  if (!file) return null;
  if (typeof file !== "string") return Buffer.from(file);
  try {
    return readFileSync(file);
  } catch (error) {
    // The value is not quoted: it may be a key's text, given in place of its path.
    const { code } = error as NodeJS.ErrnoException;
    throw new TypeError(`Cannot read the file that ${option} names: ${code}.`);
  }
}
