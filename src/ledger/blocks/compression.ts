// Zstandard, off the main thread.
import zstd from '@mongodb-js/zstd';

/** Higher levels gain little on ids, and cost more. */
const LEVEL = 1;

export const compress = (bytes: Buffer): Promise<Buffer> => zstd.compress(bytes, LEVEL);
export const decompress = (bytes: Buffer): Promise<Buffer> => zstd.decompress(bytes);

/** Maps with at most `atOnce` items under way, so that few uncompressed copies exist at a time. */
export async function mapLimited<Item, Result>(
  items: readonly Item[],
  atOnce: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let from = 0; from < items.length; from += atOnce)
    results.push(...(await Promise.all(items.slice(from, from + atOnce).map(work))));
  return results;
}
