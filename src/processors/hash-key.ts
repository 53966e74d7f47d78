import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const KEY_BYTES = 32;
const REMEDY =
  'and without the key what was hashed with it can be neither found nor erased. Restore the file, or set ' +
  'processors.hash_key to the key in use so far. If that is lost, `agentcol repair` makes a new one';

export const hashKeyPath = (directory: string): string => join(directory, 'hash.key');

export const hasHashKey = (directory: string): boolean =>
  existsSync(hashKeyPath(directory)) && readFileSync(hashKeyPath(directory), 'utf8').trim() !== '';

/**
 * The key of hashes and fingerprints: the configured one, or else the data directory's, which is made at first start.
 * The file holds text, so that it can be given to another collector as `processors.hash_key`.
 */
export async function loadHashKey(
  configured: string | undefined,
  directory: string,
  { mayMake }: { mayMake: boolean },
): Promise<Uint8Array> {
  if (configured !== undefined) return new TextEncoder().encode(configured);
  const path = hashKeyPath(directory);
  if (!existsSync(path)) {
    if (!mayMake) throw new Error(`${path} is missing, ${REMEDY}`);
    await mkdir(directory, { recursive: true, mode: 0o700 });
    // Linked into place, so that a crash cannot leave half a key, nor a second collector replace it.
    const draft = `${path}.${process.pid}`;
    await writeFile(draft, `${randomBytes(KEY_BYTES).toString('hex')}\n`, { mode: 0o600, flush: true });
    await link(draft, path).finally(() => rm(draft));
  }
  const key = (await readFile(path, 'utf8')).trim();
  if (key === '') throw new Error(`${path} is empty, ${REMEDY}`);
  return new TextEncoder().encode(key);
}
