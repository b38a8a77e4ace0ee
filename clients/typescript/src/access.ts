/** What a client shows to be let in: a token, and TLS. Mistakes are found before any call. */

import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { type ChannelCredentials, credentials } from "@grpc/grpc-js";
import type { ClientOptions } from "./options";

/** Empty for none. */
export function bearerToken(given: string | undefined): string {
  const token = given ?? process.env.WIREVET_TOKEN ?? "";
  if (typeof token !== "string" || !/^[!-~]*$/.test(token.trim())) {
    const name = given === undefined ? "WIREVET_TOKEN" : "The token";
    throw new TypeError(`${name} must be one word of printable ASCII.`);
  }
  return token.trim();
}

export function channelCredentials(options: ClientOptions): ChannelCredentials {
  const { tls, tlsCa, tlsClientCert, tlsClientKey } = options;
  if (!(tls || tlsCa || tlsClientCert || tlsClientKey)) return credentials.createInsecure();
  if (!tlsClientCert !== !tlsClientKey) {
    throw new TypeError("tlsClientCert and tlsClientKey must be given together.");
  }
  const ca = read("tlsCa", tlsCa);
  const cert = read("tlsClientCert", tlsClientCert);
  const key = read("tlsClientKey", tlsClientKey);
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
