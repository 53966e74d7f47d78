import { z } from 'zod';
import { choice, deliveryKeys, requestTimeout, signals } from './delivery.js';
import { byteSize, clientTls, endpoint, httpUrl, positiveDuration } from './scalars.js';

const MIN_MESSAGE_BYTES = 32 * 1024;

const topicKeys = (topic: string) =>
  z
    .strictObject({
      topic: z
        .string()
        .regex(/^[\w.-]{1,249}$/, 'write a topic name of letters, digits, dots, dashes and underscores')
        .default(topic)
        .describe('The topic of this signal.'),
      encoding: z.literal('otlp_proto').default('otlp_proto').describe('Always OTLP protobuf.'),
    })
    .prefault({});

/** A list, or one text with commas, as a variable gives it. */
const brokers = z.preprocess(
  (value) => (typeof value === 'string' ? value.split(',') : value),
  z.array(endpoint.optional()).transform((all) => all.filter((broker) => broker !== undefined)),
);

const clientKeys = {
  brokers: brokers.prefault([]).describe('Where to find the cluster, as `host:port`. Empty turns this off.'),
  client_id: z.string().default('agentcol').describe('The name that the brokers see.'),
  traces: topicKeys('otlp_spans'),
  logs: topicKeys('otlp_logs'),
  metrics: topicKeys('otlp_metrics'),
  allow_auto_topic_creation: z.boolean().default(true).describe('Ask the brokers to make a topic that is missing.'),
  tls: clientTls.optional(),
  auth: z
    .strictObject({
      sasl: z
        .strictObject({
          mechanism: choice(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']).describe('How to log in.'),
          username: z.string().describe('The user.'),
          password: z.union([z.string(), z.number()]).transform(String).describe('The password.'),
        })
        .optional(),
    })
    .optional(),
};
export type KafkaClientSettings = z.output<z.ZodObject<typeof clientKeys>>;

export const kafkaExporterSchema = z
  .strictObject({
    ...clientKeys,
    ...deliveryKeys,
    // Neither expiry nor erasure can reach a topic.
    capture: deliveryKeys.capture.unwrap().prefault('NO_CONTENT'),
    timeout: requestTimeout,
    partition_traces_by_id: z
      .literal(true, 'messages are always keyed by trace id; remove this key')
      .optional()
      .describe('Always on.'),
    producer: z
      .strictObject({
        max_message_bytes: byteSize
          .refine((bytes) => bytes >= MIN_MESSAGE_BYTES, 'write a size of at least 32KiB')
          .prefault(1_000_000)
          .describe('The largest message that the topics take.'),
        compression: choice(['none', 'gzip', 'snappy', 'lz4'])
          .prefault('none')
          .describe('How messages are compressed.'),
        required_acks: z
          .literal([-1, 'all'], 'all replicas always acknowledge; remove this key')
          .optional()
          .describe('Always all.'),
      })
      .prefault({}),
  })
  .describe('Writes OTLP to Kafka, keyed by trace id, and without content unless `capture` allows it.');

export const kafkaReceiverSchema = z
  .strictObject({
    ...clientKeys,
    signals: signals.describe('Whose topics are read.'),
    group_id: z.string().min(1).default('agentcol').describe('Collectors with the same id share the partitions.'),
    initial_offset: choice(['earliest', 'latest']).prefault('earliest').describe('Where a new group starts.'),
    session_timeout: positiveDuration
      .prefault('10s')
      .describe("How long a silent collector keeps its partitions, within the brokers' bounds."),
  })
  .describe('Reads OTLP from Kafka as one of a consumer group.');
export type KafkaReceiverSettings = z.output<typeof kafkaReceiverSchema>;

export const edgeSchema = z
  .strictObject({
    core: httpUrl.describe("The OTLP/HTTP receiver of a core, or of a balancer before the cores, for budgets' state."),
    token: z.string().optional().describe('An ingest token of the cores.'),
    tls: clientTls.prefault({}),
  })
  .describe('Makes this collector an edge: it keeps no ledger, and the cores behind its exporters do the counting.');
export type EdgeSettings = z.output<typeof edgeSchema>;

/** The parts of the configuration that must agree with `edge`. */
interface AroundEdge {
  readonly edge?: EdgeSettings | undefined;
  readonly processors: { readonly hash_key?: string | undefined };
  readonly exporters: {
    readonly targets?: readonly { readonly type: string; readonly name: string; sample?: object }[];
  };
  readonly alerts: Readonly<Record<'rules' | 'budgets' | 'notify', readonly unknown[]>>;
  readonly storage: { readonly postgres?: string | undefined };
}

export function checkEdge(config: AroundEdge, context: z.RefinementCtx): void {
  const { edge, processors, exporters, alerts, storage } = config;
  if (edge === undefined) return;
  const refuse = (path: string[], message: string): void => context.addIssue({ code: 'custom', path, message });
  if (exporters.targets?.every(({ type }) => type !== 'kafka' && !type.startsWith('otlp'))) {
    refuse(['edge'], 'an edge keeps nothing itself; add a kafka exporter with brokers, or an OTLP one to a core');
  }
  if (processors.hash_key === undefined) {
    refuse(['edge'], 'set processors.hash_key, to the same value on all edges and cores, so that their hashes agree');
  }
  if (storage.postgres !== undefined) refuse(['storage', 'postgres'], 'an edge keeps no ledger; set this on the cores');
  for (const { name, sample } of exporters.targets ?? []) {
    if (sample) refuse(['exporters', name, 'sample'], 'an edge sees no whole runs; set this on the cores');
  }
  for (const key of ['rules', 'budgets', 'notify'] as const) {
    if (alerts[key].length > 0) refuse(['alerts', key], 'an edge raises no alerts; set this on the cores');
  }
}
