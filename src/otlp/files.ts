// Telemetry as people keep it in files: protobuf, JSON or JSON lines, of any signal, gzipped or not.
import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { RawBatch, Signal } from './batch.js';
import { METRIC, REQUEST, RESOURCE_GROUP, SCOPE_GROUP, SPAN } from './fields.js';
import { fromJsonOfAnySignal } from './json.js';
import { Refusal } from './refusal.js';
import { Fields } from './wire.js';

const UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'this is a directory; name the files in it',
};
/** For one request. A file of JSON lines may be of any size. */
const MAX_REQUEST_BYTES = 256 * 2 ** 20;
const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);
const NEWLINE = 0x0a;
const LENGTH_PREFIX_BYTES = 4;
const NOT_OTLP = 'not OTLP: expected protobuf, or JSON in UTF-8 with resourceSpans, resourceLogs or resourceMetrics';

type Chunks = AsyncIterable<Buffer>;

/** The requests in a file, in order. An error names the file, and the line where there is one. */
export async function* readBatches(path: string): AsyncGenerator<RawBatch> {
  try {
    let file = await peek(createReadStream(path));
    if (file.head.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC)) {
      file = await peek(pipeline(file.chunks, createGunzip(), () => {}));
    }
    if (file.head.length === 0) throw new Error('the file is empty');
    // Protobuf may well begin with a line break and a brace, but its tags are control characters, which JSON never has.
    yield* file.head.includes(RESOURCE_GROUP.scopeGroups) ? readProtobuf(file.chunks) : readJson(file.chunks);
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new Refusal('malformed', `${path}: ${UNREADABLE[code] ?? message}`, { cause: error });
  }
}

async function peek(stream: Readable): Promise<{ head: Buffer; chunks: Chunks }> {
  const rest = stream[Symbol.asyncIterator]();
  const head: Buffer = (await rest.next()).value ?? Buffer.alloc(0);
  async function* chunks(): Chunks {
    try {
      yield head;
      yield* rest;
    } finally {
      stream.destroy();
    }
  }
  return { head, chunks: chunks() };
}

/** Gathers the pieces of one request. */
class Pieces {
  private pieces: Buffer[] = [];
  private size = 0;

  add(piece: Buffer): this {
    this.size += piece.length;
    if (this.size > MAX_REQUEST_BYTES) throw new Error(`one request is over ${MAX_REQUEST_BYTES / 2 ** 20} MiB`);
    this.pieces.push(piece);
    return this;
  }

  take(): Buffer {
    const whole = Buffer.concat(this.pieces);
    this.pieces = [];
    this.size = 0;
    return whole;
  }
}

async function* readProtobuf(chunks: Chunks): AsyncGenerator<RawBatch> {
  const pieces = new Pieces();
  for await (const chunk of chunks) pieces.add(chunk);
  for (const bytes of splitFrames(pieces.take())) yield { stage: 'raw', signal: signalOf(bytes), bytes };
}

/** The OpenTelemetry Collector's file exporter puts a length before each request. */
function* splitFrames(file: Buffer): Generator<Buffer> {
  if (file[0] === REQUEST.resourceGroups) {
    yield file;
    return;
  }
  for (let at = 0; at < file.length; ) {
    const start = at + LENGTH_PREFIX_BYTES;
    const end = start <= file.length ? start + file.readUInt32BE(at) : start;
    if (end > file.length) throw new Error(at === 0 ? NOT_OTLP : 'the last request is cut off');
    yield file.subarray(start, end);
    at = end;
  }
}

function* children(message: Fields, tag: number): Generator<Fields> {
  while (message.next()) if (message.tag === tag) yield message.inner();
}

/** The signals differ only in their records: spans have a start time where metrics have none, and logs have no name. */
function signalOf(request: Buffer): Signal {
  for (const resource of children(new Fields(request), REQUEST.resourceGroups)) {
    for (const scope of children(resource, RESOURCE_GROUP.scopeGroups)) {
      for (const record of children(scope, SCOPE_GROUP.records)) {
        const tags = new Set<number>();
        while (record.next()) tags.add(record.tag);
        if (tags.has(SPAN.startTime) || tags.has(SPAN.endTime) || tags.has(SPAN.kind)) return 'traces';
        return tags.has(METRIC.name) ? 'metrics' : 'logs';
      }
    }
  }
  return 'traces';
}

async function* splitLines(chunks: Chunks): Chunks {
  const line = new Pieces();
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield line.add(chunk.subarray(start, end + 1)).take();
      start = end + 1;
    }
    line.add(chunk.subarray(start));
  }
  yield line.take();
}

/** Either each line is a request, or the whole file is one. The first line tells which. */
async function* readJson(chunks: Chunks): AsyncGenerator<RawBatch> {
  const document = new Pieces();
  let layout: 'lines' | 'document' | undefined;
  let number = 0;
  for await (const line of splitLines(chunks)) {
    number++;
    layout ??= layoutOf(line.toString().trim());
    if (layout === 'document') document.add(line);
    else if (layout === 'lines') yield* convert(line, `line ${number}: `);
  }
  if (layout === 'document') yield* convert(document.take(), '');
}

function layoutOf(firstLine: string): 'lines' | 'document' | undefined {
  if (firstLine === '') return undefined;
  if (!firstLine.startsWith('{')) throw new Error(NOT_OTLP);
  return firstLine.endsWith('}') ? 'lines' : 'document';
}

function convert(json: Buffer, place: string): RawBatch[] {
  try {
    const requests = fromJsonOfAnySignal(json);
    if (requests === undefined) throw new Error(NOT_OTLP);
    return requests.map((request) => ({ stage: 'raw', ...request }));
  } catch (error) {
    throw new Error(place + (error as Error).message);
  }
}
