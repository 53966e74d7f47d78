import { readFileSync } from 'node:fs';
import type { ConnectionOptions, TlsOptions } from 'node:tls';
import type { ClientTls, ServerTls } from '../config/scalars.js';

const readIfNamed = (file: string | undefined): Buffer | undefined => (file ? readFileSync(file) : undefined);

export function serverTlsOptions(tls: ServerTls) {
  return {
    cert: readFileSync(tls.cert_file),
    key: readFileSync(tls.key_file),
    ca: readIfNamed(tls.client_ca_file),
    requestCert: Boolean(tls.client_ca_file),
    minVersion: `TLSv${tls.min_version}`,
  } satisfies TlsOptions;
}

export function clientTlsOptions(tls: ClientTls) {
  return {
    ca: readIfNamed(tls.ca_file),
    cert: readIfNamed(tls.cert_file),
    key: readIfNamed(tls.key_file),
    servername: tls.server_name_override,
    rejectUnauthorized: !tls.insecure_skip_verify,
    minVersion: `TLSv${tls.min_version}`,
  } satisfies ConnectionOptions;
}
