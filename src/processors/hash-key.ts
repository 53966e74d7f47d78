import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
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
    await mkdir(directory, { recursive: true, mode: 0o700 });
    // Linked into place, so that a crash cannot leave half a key, nor a second collector replace it.
    const draft = `${path}.${process.pid}`;
    await writeFile(draft, `${randomBytes(KEY_BYTES).toString('hex')}\n`, { mode: 0o600, flush: true });
    await link(draft, path).finally(() => rm(draft));
  }
  const key = (await readFile(path, 'utf8')).trim();
  if (key === '') throw new Error(`${path} is empty: restore it, or delete it to have a new key made`);
  return new TextEncoder().encode(key);
}
