import { unescape as percentDecode } from 'node:querystring';
import { createSecureContext } from 'node:tls';
import {
  ChannelCredentials,
  type ChannelOptions,
  Client,
  compressionAlgorithms,
  Metadata,
  type ServiceError,
  status,
} from '@grpc/grpc-js';
import type { ExporterSettings } from '../config/exporters.js';
import { headerEntries, USER_AGENT } from '../net/outgoing.js';
import { proxyFor } from '../net/proxy.js';
import { clientTlsOptions } from '../net/tls.js';
import { PROTOCOL, RETRY_INFO_URL, retryInfoType, STATUS_DETAILS_KEY, statusType } from '../otlp/schema.js';
import type { Answer, Destination } from './destination.js';
import { MAX_ANSWER_BYTES, readSuccess, refusedCredentials } from './otlp.js';

type Settings = ExporterSettings<'otlp_grpc'>;

const RETRYABLE = new Set([
  status.CANCELLED,
  status.DEADLINE_EXCEEDED,
  status.ABORTED,
  status.OUT_OF_RANGE,
  status.UNAVAILABLE,
  status.DATA_LOSS,
]);
/** grpc-js gives a broken stream the codes that a server uses for a bad request. Only its text tells them apart. */
const BROKEN_STREAM =
  /RST_STREAM|Bandwidth exhausted|Received HTTP status code (?!404)|Write error|Failed to (?:start|write)|No status information/;
const TOO_LARGE = /larger than|too large|decompresses to/i;
/** The part of a connection failure's text that can be logged. */
const CONNECTION_FAULT = /\b(?:ECONN[A-Z]+|ETIMEDOUT|E[A-Z]+UNREACH|ERR_[A-Z_]+|Name resolution failed|certificate)\b/;
const TLS_ON_PLAIN_PORT = /wrong.version.number|packet.length.too.long|before secure TLS/i;
/** grpc-js would otherwise leave a backend that is back alone for up to two minutes. */
const RECONNECT_MS = { initial: 250, max: 2000 };

const asIs = (bytes: Buffer): Buffer => bytes;

/** The pause that a RetryInfo among the status details asks for. */
function retryDelayMs({ metadata }: ServiceError): number | undefined {
  const [details] = metadata?.get(STATUS_DETAILS_KEY) ?? [];
  if (!Buffer.isBuffer(details)) return undefined;
  try {
    const any = statusType()
      .decode(details)
      .toJSON()
      .details?.find((detail: { typeUrl?: string }) => detail.typeUrl === RETRY_INFO_URL);
    if (any === undefined) return undefined;
    const { retryDelay } = retryInfoType()
      .decode(Buffer.from(any.value ?? '', 'base64'))
      .toJSON();
    return Number(retryDelay?.seconds ?? 0) * 1000 + (retryDelay?.nanos ?? 0) / 1e6;
  } catch {
    return undefined;
  }
}

function interpret(target: string, error: ServiceError): Answer {
  const { code, details } = error;
  const fault = TLS_ON_PLAIN_PORT.test(details)
    ? 'for a backend without TLS, set tls.insecure'
    : CONNECTION_FAULT.exec(details)?.[0];
  const problem = `${target} failed with ${status[code]}${fault ? ` (${fault})` : ''}`;
  const afterMs = retryDelayMs(error);
  if (RETRYABLE.has(code) || BROKEN_STREAM.test(details)) return { kind: 'retry', problem, afterMs };
  if (code === status.UNAUTHENTICATED || code === status.PERMISSION_DENIED) return refusedCredentials(problem);
  if (code === status.UNIMPLEMENTED) {
    if (!/compress|encoding/i.test(details)) return { kind: 'retry', problem, notFound: 'path' };
    return { kind: 'retry', problem: `${problem}; set this exporter's compression to none` };
  }
  if (code !== status.RESOURCE_EXHAUSTED)
    return { kind: code === status.INVALID_ARGUMENT ? 'refused' : 'error', problem };
  if (afterMs !== undefined) return { kind: 'retry', problem, afterMs };
  return { kind: TOO_LARGE.test(details) ? 'too_large' : 'error', problem };
}

function credentialsFor(scheme: string | undefined, { tls }: Settings): ChannelCredentials {
  if (scheme === 'http' || (scheme !== 'https' && tls.insecure)) return ChannelCredentials.createInsecure();
  const options = clientTlsOptions(tls);
  const { rejectUnauthorized } = options;
  return ChannelCredentials.createFromSecureContext(createSecureContext(options), { rejectUnauthorized });
}

/** What to connect to. gRPC always tunnels, so as in the OpenTelemetry Collector it takes the proxy for HTTPS. */
function routeTo(target: string): { address: string; options: ChannelOptions } {
  const proxy = proxyFor(new URL(`https://${target}`));
  if (proxy === undefined) return { address: target, options: {} };
  if (proxy.protocol !== 'http:')
    throw new Error('gRPC needs an http:// proxy; name one, or list the host in NO_PROXY');
  const options = {
    'grpc.default_authority': target,
    'grpc.http_connect_target': `dns:${target}`,
    ...(proxy.username && { 'grpc.http_connect_creds': percentDecode(`${proxy.username}:${proxy.password}`) }),
  };
  return { address: `${proxy.hostname}:${proxy.port || 80}`, options };
}

export function otlpGrpcDestination(settings: Settings): Destination {
  const [, scheme, target = ''] = /^(?:(\w+):\/+)?([^/]*)/.exec(settings.endpoint?.toLowerCase() ?? '') ?? [];
  const serverName = settings.tls.server_name_override;
  const route = routeTo(target);
  // With the scheme, a host named `unix` or `dns` is not taken for one.
  const client = new Client(`dns:${route.address}`, credentialsFor(scheme, settings), {
    'grpc.primary_user_agent': USER_AGENT,
    'grpc.default_compression_algorithm': compressionAlgorithms[settings.compression === 'gzip' ? 'gzip' : 'identity'],
    'grpc.max_receive_message_length': MAX_ANSWER_BYTES,
    'grpc.initial_reconnect_backoff_ms': RECONNECT_MS.initial,
    'grpc.max_reconnect_backoff_ms': RECONNECT_MS.max,
    'grpc.dns_min_time_between_resolutions_ms': RECONNECT_MS.max,
    'grpc.enable_http_proxy': 0,
    ...route.options,
    'grpc.enable_retries': 0,
    'grpc.enable_channelz': 0,
    'grpc.service_config_disable_resolution': 1,
    'grpc.use_local_subchannel_pool': 1,
    'grpc-node.max_session_memory': Number.MAX_SAFE_INTEGER,
    ...(serverName && { 'grpc.ssl_target_name_override': serverName }),
  });
  const metadata = new Metadata();
  for (const [name, value] of headerEntries(settings.headers)) {
    metadata.set(name, name.endsWith('-bin') ? Buffer.from(value) : value);
  }

  return {
    address: target,
    signalsAtEndpoint: settings.signals,
    concurrency: settings.sending_queue.num_consumers,
    maxRequestBytes: settings.max_request_size,

    send: ({ signal, bytes }, abort) =>
      new Promise((resolve) => {
        const options = { deadline: Date.now() + settings.timeout };
        const { grpcPath } = PROTOCOL[signal];
        const cancel = (): void => call.cancel();
        const call = client.makeUnaryRequest(grpcPath, asIs, asIs, bytes, metadata.clone(), options, (error, body) => {
          abort.removeEventListener('abort', cancel);
          resolve(error ? interpret(target, error) : readSuccess(signal, body ?? Buffer.alloc(0)));
        });
        abort.addEventListener('abort', cancel);
      }),

    close: async () => client.close(),
  };
}
