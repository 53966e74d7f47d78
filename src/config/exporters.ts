import { z } from 'zod';
import { choice, deliveryKeys, requestTimeout } from './delivery.js';
import { kafkaExporterSchema } from './kafka.js';
import { prometheusSchema } from './metrics.js';
import { byteSize, clientTls, httpUrl } from './scalars.js';

const MIN_REQUEST_BYTES = 16 * 1024;
const HEADER_NAME = /^[\w.-]+$/;
const HEADER_VALUE = /^[\x20-\x7e]*$/;
const GRPC_ENDPOINT = /^(?:https?:\/\/|dns:\/\/\/)?(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?\/?$/i;

const headerValue = z
  .union([z.string(), z.number(), z.boolean()])
  // A secret that was read from a file often ends in a line break.
  .transform((value) => String(value).trim())
  .refine((value) => HEADER_VALUE.test(value), 'write one line of ASCII; percent-encode anything else');
const headerName = z.string().regex(HEADER_NAME, 'write a header name of letters, digits, dots and dashes');

/** The Collector takes a map, or a list of names and values. */
export const headersSchema = z.preprocess(
  (value) => (Array.isArray(value) ? Object.fromEntries(value.map((pair) => [pair?.name, pair?.value])) : value),
  z.record(headerName, headerValue.optional()),
);

const otlpKeys = {
  ...deliveryKeys,
  headers: headersSchema.prefault({}).describe('Sent with every request, such as `authorization`.'),
  compression: choice(['gzip', 'none']).prefault('gzip').describe('How requests are compressed.'),
  tls: clientTls.prefault({}),
  timeout: requestTimeout,
  max_request_size: byteSize
    .refine((bytes) => bytes >= MIN_REQUEST_BYTES, 'write a size of at least 16KiB')
    .prefault('4MiB')
    .describe('The largest request that the backend takes, as uncompressed protobuf. Larger batches are split.'),
  sending_queue: z
    .strictObject({
      enabled: z.literal(true, 'the queue on disk is always on; remove this key').optional().describe('Always on.'),
      num_consumers: z.int().min(1).max(64).default(4).describe('How many requests may be under way at once.'),
    })
    .prefault({}),
};

const signalUrl = httpUrl.optional().describe('The whole URL for this signal, in place of the one under `endpoint`.');
const path = z.string().optional().describe('The file to append to. Empty turns the exporter off.');

/** By the type that an exporter's name starts with. */
export const EXPORTER_SCHEMAS = {
  otlp_http: z
    .strictObject({
      endpoint: httpUrl.optional().describe('The base URL, before `/v1/traces`. Empty turns the exporter off.'),
      traces_endpoint: signalUrl,
      logs_endpoint: signalUrl,
      metrics_endpoint: signalUrl,
      encoding: choice(['proto', 'json']).prefault('proto').describe('How requests are encoded.'),
      ...otlpKeys,
    })
    .overwrite((exporter) => ({
      ...exporter,
      signals: exporter.signals.filter((signal) => exporter.endpoint || exporter[`${signal}_endpoint`]),
    }))
    .describe('Sends OTLP over HTTP. Also `otlphttp`.'),
  otlp_grpc: z
    .strictObject({
      endpoint: z
        .string()
        .regex(GRPC_ENDPOINT, 'write host:port, such as jaeger:4317, without a path')
        .optional()
        .describe(
          '`host:port`, over TLS unless it starts with `http://` or `tls.insecure` is set. Empty turns it off.',
        ),
      ...otlpKeys,
    })
    .describe('Sends OTLP over gRPC. Also `otlp`.'),
  file: z
    .strictObject({
      path,
      format: z.literal('json').optional().describe('Always JSON lines.'),
      append: z.literal(true, 'the file is always appended to; remove this key').optional().describe('Always on.'),
      ...deliveryKeys,
    })
    .describe('Writes one line of OTLP JSON per batch.'),
  debug: z
    .strictObject({
      verbosity: choice(['basic', 'normal', 'detailed'])
        .prefault('basic')
        .describe('Print a line per batch, a line per record too, or the whole OTLP JSON.'),
      ...deliveryKeys,
      capture: deliveryKeys.capture.unwrap().prefault('NO_CONTENT'),
    })
    .describe('Prints what passes to standard output.'),
  kafka: kafkaExporterSchema,
  action_log: z.strictObject({ path }).describe('Writes one line of JSON per action, without content.'),
};

type Schemas = typeof EXPORTER_SCHEMAS;
export type ExporterType = keyof Schemas;
/** `name` is the whole key, such as `otlp_http/jaeger`. */
export type ExporterSettings<Type extends ExporterType = ExporterType> = {
  [Each in Type]: { readonly type: Each; readonly name: string } & z.output<Schemas[Each]>;
}[Type];

const ALIASES: Record<string, ExporterType> = { otlp: 'otlp_grpc', otlphttp: 'otlp_http' };
const TYPES = Object.keys(EXPORTER_SCHEMAS) as ExporterType[];

function typeOf(name: string): ExporterType | undefined {
  const written = name.split('/', 1)[0]?.toLowerCase() ?? '';
  return TYPES.find((type) => type === written || type === ALIASES[written]);
}

function hasDestination(exporter: ExporterSettings): boolean {
  switch (exporter.type) {
    case 'otlp_http':
      return exporter.signals.length > 0;
    case 'otlp_grpc':
      return Boolean(exporter.endpoint);
    case 'kafka':
      return exporter.brokers.length > 0;
    case 'debug':
      return true;
    default:
      return Boolean(exporter.path);
  }
}

/** An empty text is what an unset variable expands to. */
function withoutEmptyTexts(block: unknown): unknown {
  if (typeof block !== 'object' || Array.isArray(block)) return block ?? {};
  return Object.fromEntries(Object.entries(block ?? {}).filter(([, value]) => value !== ''));
}

export const exportersSchema = z
  .looseObject({ prometheus: prometheusSchema.prefault({}) })
  .transform(({ prometheus, ...named }, context) => {
    const all: ExporterSettings[] = [];
    for (const [name, block] of Object.entries(named)) {
      const type = typeOf(name);
      if (type === undefined) {
        const message = `no such exporter; use prometheus, or TYPE or TYPE/NAME with one of ${TYPES.join(', ')}`;
        context.addIssue({ code: 'custom', path: [name], message });
        continue;
      }
      const { data, error } = EXPORTER_SCHEMAS[type].safeParse(withoutEmptyTexts(block));
      for (const issue of error?.issues ?? []) context.addIssue({ ...issue, path: [name, ...issue.path] });
      if (data) all.push({ type, name, ...data } as ExporterSettings);
    }
    return {
      prometheus,
      targets: all.filter(hasDestination),
      /** The names of those whose destination is empty. */
      off: all.filter((exporter) => !hasDestination(exporter)).map(({ name }) => name),
    };
  })
  .prefault({})
  .describe('Where safe telemetry goes. A key is `prometheus`, a type, or a type and a name: `otlp_http/jaeger`.');
export type ExportersSettings = z.output<typeof exportersSchema>;
