import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import { Agent, type Dispatcher, EnvHttpProxyAgent } from 'undici';
import { clientTlsOptions } from '../access/tls.js';
import type { ExporterSettings } from '../config/exporters.js';
import type { Signal } from '../otlp/batch.js';
import { toJson } from '../otlp/json.js';
import { PROTOCOL } from '../otlp/schema.js';
import type { Answer, Destination } from './destination.js';
import {
  headerEntries,
  MAX_ANSWER_BYTES,
  mayUseProxy,
  readSuccess,
  refusedCredentials,
  USER_AGENT,
  unsupportedSignal,
} from './otlp.js';

type Settings = ExporterSettings<'otlp_http'>;

const compress = promisify(gzip);
/** The large chunk saves trips to the thread pool. */
const GZIP = { level: constants.Z_BEST_SPEED, chunkSize: 256 * 1024 };
/** The specification's four, and a proxy's timeout, after which nothing was processed. */
const RETRYABLE = new Set([408, 429, 502, 503, 504]);
const CREDENTIALS = new Set([401, 403, 407]);

function urlFor(settings: Settings, signal: Signal): URL {
  const own = settings[`${signal}_endpoint`];
  if (own) return new URL(own);
  const url = new URL(settings.endpoint ?? '');
  // People paste the traces URL as the endpoint.
  url.pathname = url.pathname.replace(/(?:\/v1\/(?:traces|logs|metrics))?\/*$/, '') + PROTOCOL[signal].httpPath;
  return url;
}

/** Seconds, or a date. */
function retryAfterMs(header: unknown): number | undefined {
  const text = String(header);
  const ms = /^\d+(?:\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return ms > 0 ? ms : undefined;
}

function interpret(signal: Signal, url: URL, { statusCode, headers }: Dispatcher.ResponseData, body: Buffer): Answer {
  const problem = `${url.origin} answered ${statusCode}`;
  const type = String(headers['content-type']);
  if (statusCode < 300) {
    // Jaeger's page, like many, answers 200 to any path.
    const isPage = type.startsWith('text/html') && /<html/i.test(body.toString('latin1'));
    if (isPage) return { kind: 'retry', problem: `${problem} with a web page, so it is no OTLP endpoint` };
    return readSuccess(signal, body, type.includes('json'));
  }
  if (statusCode < 400) return { kind: 'retry', problem: `${problem}; set the endpoint to where it redirects` };
  if (RETRYABLE.has(statusCode)) return { kind: 'retry', problem, afterMs: retryAfterMs(headers['retry-after']) };
  if (CREDENTIALS.has(statusCode)) return refusedCredentials(problem);
  if (statusCode === 404) return unsupportedSignal(problem, signal);
  return { kind: statusCode === 413 ? 'too_large' : 'refused', problem };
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

function basicAuthorization({ username, password }: URL): { authorization?: string } {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')}` };
}

export function otlpHttpDestination(settings: Settings): Destination {
  const { compression, encoding, timeout } = settings;
  const urls = new Map(settings.signals.map((signal) => [signal, urlFor(settings, signal)]));
  const tls = clientTlsOptions(settings.tls);
  // The one timeout below covers the whole exchange.
  const options = { connect: tls, headersTimeout: 0, bodyTimeout: 0 };
  const dispatcher = [...urls.values()].every(mayUseProxy)
    ? new EnvHttpProxyAgent({ ...options, requestTls: tls })
    : new Agent(options);
  const headers = {
    'user-agent': USER_AGENT,
    ...Object.fromEntries(headerEntries(settings.headers)),
    'content-type': encoding === 'json' ? 'application/json' : 'application/x-protobuf',
    ...(compression === 'gzip' && { 'content-encoding': 'gzip' }),
  };

  return {
    address: [...new Set([...urls.values()].map(({ origin }) => origin))].join(', '),
    concurrency: settings.sending_queue.num_consumers,
    maxRequestBytes: settings.max_request_size,

    async send({ signal, bytes }, abort) {
      const url = urls.get(signal) as URL;
      const encoded = encoding === 'json' ? toJson(signal, bytes) : bytes;
      const body = compression === 'gzip' ? await compress(encoded, GZIP) : encoded;
      abort.throwIfAborted();
      const exchange = new AbortController();
      const end = (): void => exchange.abort();
      const timer = setTimeout(end, timeout);
      abort.addEventListener('abort', end);
      try {
        const response = await dispatcher.request({
          origin: url.origin,
          path: url.pathname + url.search,
          method: 'POST',
          headers: { ...basicAuthorization(url), ...headers },
          body,
          signal: exchange.signal,
        });
        return interpret(signal, url, response, await readBounded(response.body));
      } catch (error) {
        if (!exchange.signal.aborted) throw error;
        return { kind: 'retry', problem: `${url.origin} gave no answer in ${timeout} ms` };
      } finally {
        clearTimeout(timer);
        abort.removeEventListener('abort', end);
      }
    },

    close: () => dispatcher.destroy(),
  };
}
