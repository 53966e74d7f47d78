import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const KEY_FILE = 'hash.key';
const KEY_BYTES = 32;

/**
 * The key of hashes and fingerprints: the configured one, or else the data directory's, which is made at first start.
 * The file holds text, so that it can be given to another collector as `processors.hash_key`.
 */
export async function loadHashKey(configured: string | undefined, directory: string): Promise<Uint8Array> {
  if (configured !== undefined) return new TextEncoder().encode(configured);
  const path = join(directory, KEY_FILE);
  if (!existsSync(path)) {
    // Renamed into place, so that a crash cannot leave half a key.
    await writeFile(`${path}.new`, `${randomBytes(KEY_BYTES).toString('hex')}\n`, { mode: 0o600, flush: true });
    await rename(`${path}.new`, path);
  }
  const key = (await readFile(path, 'utf8')).trim();
  if (key === '') throw new Error(`${path} is empty: restore it, or delete it to have a new key made`);
  return new TextEncoder().encode(key);
}
