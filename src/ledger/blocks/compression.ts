// Zstandard, off the main thread.
import zstd from '@mongodb-js/zstd';

/** Higher levels gain little on ids, and cost more. */
const LEVEL = 1;

export const compress = (bytes: Buffer): Promise<Buffer> => zstd.compress(bytes, LEVEL);
export const decompress = (bytes: Buffer): Promise<Buffer> => zstd.decompress(bytes);
