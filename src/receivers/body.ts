import type { IncomingMessage } from 'node:http';
import { Writer } from '../otlp/wire.js';
import { type Compression, compressionOf, inflate } from './inflate.js';
import type { Claim } from './room.js';

/** The most that a sender's word alone gets allocated. */
const MAX_FIRST_BUFFER_BYTES = 16 * 2 ** 20;

/** The whole body, decompressed. After a refusal the rest of it flows by unread. */
export async function readBody(request: IncomingMessage, claim: Claim): Promise<Buffer> {
  const compression = compressionOf(request.headers['content-encoding']);
  const declared = Number(request.headers['content-length'] ?? 0);
  claim.checkSize(declared);
  await claim.enter(compression === 'identity' && declared > 0 ? declared : undefined);
  if (request.destroyed) throw new Unfinished();
  return gather(request, declared, compression, claim);
}

function gather(request: IncomingMessage, declared: number, compression: Compression, claim: Claim): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let whole: Buffer | undefined;
    let gathered: Writer | undefined;

    function refuse(error: unknown): void {
      request.off('data', onData).off('end', onEnd);
      whole = gathered = undefined;
      reject(error);
    }

    function onData(chunk: Buffer): void {
      try {
        claim.hold((gathered?.length ?? 0) + chunk.length);
        if (chunk.length === declared) whole = chunk;
        else {
          gathered ??= new Writer(Math.min(declared, MAX_FIRST_BUFFER_BYTES));
          gathered.copy(chunk);
        }
      } catch (error) {
        refuse(error);
      }
    }

    function onEnd(): void {
      try {
        resolve(inflate(whole ?? gathered?.finish() ?? Buffer.alloc(0), compression, claim));
        whole = gathered = undefined;
      } catch (error) {
        refuse(error);
      }
    }

    request.on('data', onData).on('end', onEnd);
    request.on('close', () => request.readableEnded || refuse(new Unfinished()));
  });
}

/** The sender went away, or was cut off for being slow. */
export class Unfinished extends Error {}
