import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import type { ExporterSettings } from '../config/exporters.js';
import { createDispatcher, postTo, retryAfterMs } from '../net/http-client.js';
import type { JoinedBatch, Signal } from '../otlp/batch.js';
import { toJson } from '../otlp/json.js';
import { PROTOCOL } from '../otlp/schema.js';
import type { Answer, Destination } from './destination.js';
import { MAX_ANSWER_BYTES, readSuccess, refusedCredentials } from './otlp.js';

type Settings = ExporterSettings<'otlp_http'>;

const compress = promisify(gzip);
/** The large chunk saves trips to the thread pool. */
const GZIP = { level: constants.Z_BEST_SPEED, chunkSize: 256 * 1024 };
/** Each piece of a body costs a system call, so more than these are better copied into one. */
const MAX_PIECES = 32;
/** The specification's four, and a proxy's timeout, after which nothing was processed. */
const RETRYABLE = new Set([408, 429, 502, 503, 504]);
const NOT_FOUND = new Set([404, 405, 410, 501]);
const INVALID = new Set([400, 422]);
const CREDENTIALS = new Set([401, 403, 407]);
/** undici gives a proxy's status only in the text of an error. */
const PROXY_REFUSAL = /^Proxy .*\((\d{3})\)/;

function urlFor(settings: Settings, signal: Signal): URL {
  const own = settings[`${signal}_endpoint`];
  if (own) return new URL(own);
  const url = new URL(settings.endpoint ?? '');
  // People paste the traces URL as the endpoint.
  url.pathname = url.pathname.replace(/(?:\/v1\/(?:traces|logs|metrics))?\/*$/, '') + PROTOCOL[signal].httpPath;
  return url;
}

function interpret(signal: Signal, url: URL, response: Dispatcher.ResponseData, body: Buffer): Answer {
  const { statusCode, headers } = response;
  const problem = `${url.origin} answered ${statusCode}`;
  const type = String(headers['content-type']);
  if (statusCode < 300) {
    // Jaeger's page, like many, answers 200 to any path.
    const isPage = type.startsWith('text/html') && /<html/i.test(body.toString('latin1'));
    if (isPage) return { kind: 'retry', problem: `${problem} with a web page, so it is no OTLP endpoint` };
    return readSuccess(signal, body, type.includes('json'));
  }
  if (statusCode < 400) return { kind: 'retry', problem: `${problem}; set the endpoint to where it redirects` };
  if (RETRYABLE.has(statusCode)) return { kind: 'retry', problem, afterMs: retryAfterMs(response) };
  if (CREDENTIALS.has(statusCode)) return refusedCredentials(problem);
  if (NOT_FOUND.has(statusCode)) return { kind: 'retry', problem, notFound: 'path' };
  if (statusCode === 415) return { kind: 'retry', problem, notFound: 'format' };
  if (statusCode === 413) return { kind: 'too_large', problem };
  return { kind: INVALID.has(statusCode) ? 'refused' : 'error', problem };
}

async function bodyOf(batch: JoinedBatch, { compression, encoding }: Settings): Promise<readonly Buffer[]> {
  if (compression !== 'gzip' && encoding !== 'json' && batch.pieces.length <= MAX_PIECES) return batch.pieces;
  const encoded = encoding === 'json' ? Buffer.from(toJson(batch.signal, batch.bytes)) : batch.bytes;
  return [compression === 'gzip' ? await compress(encoded, GZIP) : encoded];
}

async function readBounded(body: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) break;
  }
  return Buffer.concat(chunks);
}

export function otlpHttpDestination(settings: Settings): Destination {
  const { compression, encoding, timeout } = settings;
  const urls = new Map(settings.signals.map((signal) => [signal, urlFor(settings, signal)]));
  const origins = new Set([...urls.values()].map(({ origin }) => origin));
  const dispatchers = new Map([...origins].map((origin) => [origin, createDispatcher(new URL(origin), settings.tls)]));
  const headers = {
    ...settings.headers,
    'content-type': encoding === 'json' ? 'application/json' : 'application/x-protobuf',
    ...(compression === 'gzip' && { 'content-encoding': 'gzip' }),
  };

  return {
    address: [...origins].join(', '),
    signalsAtEndpoint: settings.signals.filter((signal) => !settings[`${signal}_endpoint`]),
    concurrency: settings.sending_queue.num_consumers,
    maxRequestBytes: settings.max_request_size,

    async send(batch, abort) {
      const { signal } = batch;
      const url = urls.get(signal) as URL;
      const dispatcher = dispatchers.get(url.origin) as Dispatcher;
      const pieces = await bodyOf(batch, settings);
      const size = pieces.reduce((sum, piece) => sum + piece.length, 0);
      const post = postTo(url, { ...headers, 'content-length': String(size) });
      // undici writes any iterable piece by piece, though its types do not say so.
      const body = pieces.length === 1 ? pieces[0] : (pieces as unknown as Readable);
      abort.throwIfAborted();
      const exchange = new AbortController();
      const end = (): void => exchange.abort();
      const timer = setTimeout(end, timeout);
      abort.addEventListener('abort', end);
      try {
        const response = await dispatcher.request({ ...post, body, signal: exchange.signal });
        return interpret(signal, url, response, await readBounded(response.body));
      } catch (error) {
        const proxyStatus = PROXY_REFUSAL.exec((error as Error).message)?.[1];
        if (proxyStatus) return { kind: 'retry', problem: `the proxy to ${url.origin} answered ${proxyStatus}` };
        if (!exchange.signal.aborted) throw error;
        return { kind: 'retry', problem: `${url.origin} gave no answer in ${timeout} ms` };
      } finally {
        clearTimeout(timer);
        abort.removeEventListener('abort', end);
      }
    },

    async close() {
      await Promise.all([...dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
    },
  };
}
