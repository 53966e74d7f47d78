// Self-signed certificates, made at run time with nothing but Node.
import { generateKeyPairSync, randomUUID, sign, X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const TAG = { sequence: 0x30, set: 0x31, bits: 0x03, octets: 0x04, utf8: 0x0c, time: 0x17, dns: 0x82, ip: 0x87 };
const EXTENSIONS_TAG = 0xa3;
const hex = (text: string) => Buffer.from(text, 'hex');
const VERSION_3_AND_SERIAL = hex('a003020102020101');
const ECDSA_WITH_SHA256 = hex('300a06082a8648ce3d040302');
const COMMON_NAME = hex('0603550403');
const ALTERNATIVE_NAMES = hex('0603551d11');

function der(tag: number, ...parts: (Buffer | string)[]) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]) => der(TAG.sequence, ...parts);
const inDays = (days: number) =>
  der(TAG.time, `${new Date(Date.now() + days * 86_400_000).toISOString().replace(/\D/g, '').slice(2, 14)}Z`);

/** For `localhost` and 127.0.0.1, as a server or a client. It is its own CA: trust it by `cert_file`. */
export function makeCertificate(directory: string) {
  const id = randomUUID();
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const name = sequence(der(TAG.set, sequence(COMMON_NAME, der(TAG.utf8, id))));
  const hosts = sequence(der(TAG.dns, 'localhost'), der(TAG.ip, Buffer.from([127, 0, 0, 1])));
  const signed = sequence(
    VERSION_3_AND_SERIAL,
    ECDSA_WITH_SHA256,
    name,
    sequence(inDays(-1), inDays(1)),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(EXTENSIONS_TAG, sequence(sequence(ALTERNATIVE_NAMES, der(TAG.octets, hosts)))),
  );
  const signature = der(TAG.bits, Buffer.alloc(1), sign('sha256', signed, privateKey));
  const cert = Buffer.from(new X509Certificate(sequence(signed, ECDSA_WITH_SHA256, signature)).toString());
  const key = Buffer.from(privateKey.export({ type: 'pkcs8', format: 'pem' }));
  const files = { cert_file: join(directory, `${id}.crt`), key_file: join(directory, `${id}.key`) };
  writeFileSync(files.cert_file, cert);
  writeFileSync(files.key_file, key);
  return { cert, key, files };
}
