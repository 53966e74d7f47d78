// Java's producers write snappy as blocks behind a header. The client reads only a bare block.
import { compressionsAlgorithms } from '@platformatic/kafka';

const MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
/** The magic bytes, and two version numbers. */
const HEADER_BYTES = 16;
const LENGTH_BYTES = 4;

const { snappy } = compressionsAlgorithms;
const readBlock = snappy.decompressSync;

function decompressSync(data: Buffer): Buffer {
  if (!MAGIC.equals(data.subarray(0, MAGIC.length))) return readBlock(data);
  const blocks: Buffer[] = [];
  for (let at = HEADER_BYTES; at < data.length; ) {
    const start = at + LENGTH_BYTES;
    at = start + data.readUInt32BE(at);
    blocks.push(readBlock(data.subarray(start, at)));
  }
  return Buffer.concat(blocks);
}

export const readFramedSnappy = (): void => void Object.assign(snappy, { decompressSync });
