// The OpenTelemetry Collector, doing agentcol's job as far as it can, or nothing but relaying.
import { CONTENT } from '../../src/conventions.js';
import { startOtelcol } from '../../test/interop/programs/otelcol.js';
import { freeAddresses } from '../../test/interop/programs/server.js';
import { RUN_ERROR_TYPE } from '../traffic/runs.js';
import { WORKLOADS } from '../traffic.js';
import { type Cell, SAMPLING } from './cells.js';
import type { ReceiverAddresses, Subject } from './subject.js';

/** Collecting garbage less often saves the Collector CPU time, at a cost in memory. */
const GO_ENVIRONMENT = { GOGC: '1000' };

/** Where it can, each starts with a literal, which Go's regexp finds with a fast search. */
const BLOCKED_VALUES = [
  '[\\w.+-]+@[\\w-]+\\.[\\w.-]+',
  '[3-6]\\d{3}[ -]?\\d{4}[ -]?\\d{4}[ -]?\\d{4}',
  'AKIA[0-9A-Z]{16}',
  'AIza[\\w-]{35}',
  'sk-[\\w-]{20,}',
  'gh[pousr]_\\w{36}',
  'xox[abprs]-[\\w-]{10,}',
  'eyJ[\\w-]+\\.[\\w-]+\\.[\\w-]+',
  'Bearer [\\w.~+/-]{16,}',
  '-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+',
];
const NUMERIC_KEYS = ['gen_ai.usage.input_tokens', 'gen_ai.usage.output_tokens', 'gen_ai.request.temperature'];
const TEMP_ENTRY = JSON.stringify('"temp:[^"]*":"[^"]*",?');

/** The recordings have content under scores of keys and in events, and `temp:` keys in JSON of any depth. */
const RECORDED_METADATA = JSON.stringify(
  '^(gen_ai\\.(operation|provider|request|response|usage|conversation)\\.|gen_ai\\.(agent|tool)\\.name|' +
    'llm\\.(token_count|model_name)|ai\\.(usage|model)\\.|error\\.type|exception\\.type|session\\.id)',
);
const RECORDED_TEMP_ENTRY = JSON.stringify('temp:[\\w.]+[\\\\"\': ]+\\w+');

function recordedStatements(keepsContent: boolean): object[] {
  const edit = (map: string) =>
    keepsContent
      ? `replace_all_patterns(${map}, "value", ${RECORDED_TEMP_ENTRY}, "")`
      : `keep_matching_keys(${map}, ${RECORDED_METADATA})`;
  return [
    { statements: [edit('span.attributes'), 'set(span.status.message, "")'] },
    { statements: [edit('spanevent.attributes')] },
  ];
}

function transformStatements(cell: Cell, context: string): (string | object)[] {
  const keepsContent = WORKLOADS[cell.workload].mode !== 'NO_CONTENT';
  if (cell.workload.startsWith('recorded')) return recordedStatements(keepsContent);
  if (keepsContent) {
    const withToolResults = [CONTENT.input, CONTENT.result];
    return withToolResults.map((key) => `replace_pattern(${context}.attributes["${key}"], ${TEMP_ENTRY}, "")`);
  }
  const keys = [CONTENT.system, CONTENT.input, CONTENT.output, CONTENT.arguments, CONTENT.result];
  return keys.map((key) => `delete_key(${context}.attributes, "${key}")`);
}

function tokenSums(context: string): object[] {
  return ['input', 'output'].map((type) => {
    const value = `${context}.attributes["gen_ai.usage.${type}_tokens"]`;
    return {
      name: `tokens.${type}`,
      conditions: [`${value} != nil`],
      attributes: [
        { key: 'gen_ai.agent.name', optional: true },
        { key: 'gen_ai.request.model', optional: true },
      ],
      sum: { value: `Int(${value})`, monotonic: true },
    };
  });
}

/** It has room for all the traces of one wait, since past `num_traces` it drops the oldest undecided. */
const TAIL_SAMPLING = {
  decision_wait: `${SAMPLING.waitSeconds}s`,
  num_traces: 500_000,
  policies: [
    {
      name: 'failed runs',
      type: 'string_attribute',
      string_attribute: { key: 'error.type', values: [RUN_ERROR_TYPE] },
    },
    { name: 'ratio', type: 'probabilistic', probabilistic: { sampling_percentage: 100 * SAMPLING.ratio } },
  ],
};

const receivers = ({ http, grpc }: ReceiverAddresses) => ({
  otlp: { protocols: { http: { endpoint: http }, grpc: { endpoint: grpc, max_recv_msg_size_mib: 64 } } },
});

export async function startPeer(cell: Cell, sinkUrl: string): Promise<Subject> {
  const at = await freeAddresses('http', 'grpc', 'metrics');
  const signal = cell.signal ?? 'traces';
  const context = signal === 'logs' ? 'log' : 'span';
  const connectors = {
    ...(signal === 'traces' && {
      span_metrics: {
        dimensions: ['gen_ai.agent.name', 'gen_ai.request.model', 'gen_ai.tool.name'].map((name) => ({ name })),
        exclude_dimensions: ['span.kind'],
        metrics_flush_interval: '15s',
      },
    }),
    signal_to_metrics: { [`${context}s`]: tokenSums(context) },
  };
  // Batching spares the Collector a disk commit per small request. It then acknowledges from memory.
  const batch = cell.workload === 'chatty' ? ['batch'] : [];
  const config = {
    receivers: receivers(at),
    processors: {
      batch: { send_batch_size: 512, timeout: '50ms' },
      transform: {
        error_mode: 'silent',
        [signal === 'logs' ? 'log_statements' : 'trace_statements']: transformStatements(cell, context),
      },
      redaction: {
        allow_all_keys: true,
        ignored_keys: NUMERIC_KEYS,
        blocked_values: BLOCKED_VALUES,
        summary: 'silent',
      },
      ...(cell.sampled && { tail_sampling: TAIL_SAMPLING }),
    },
    connectors: { ...connectors, ...(cell.sampled && { forward: {} }) },
    exporters: {
      otlp_http: {
        endpoint: sinkUrl,
        compression: 'none',
        sending_queue: { storage: 'file_storage', num_consumers: 2, block_on_overflow: true },
      },
      prometheus: { endpoint: at.metrics },
    },
    extensions: { file_storage: { directory: '.', fsync: true } },
    service: {
      extensions: ['file_storage'],
      pipelines: {
        [signal]: {
          receivers: ['otlp'],
          processors: [...batch, 'transform', 'redaction'],
          exporters: [cell.sampled ? 'forward' : 'otlp_http', ...Object.keys(connectors)],
        },
        // After the connectors, so that its metrics count every span too.
        ...(cell.sampled && {
          'traces/sampled': {
            receivers: ['forward'],
            processors: ['tail_sampling', 'batch'],
            exporters: ['otlp_http'],
          },
        }),
        metrics: { receivers: Object.keys(connectors), exporters: ['prometheus'] },
      },
    },
  };
  return { ...(await startOtelcol(config, `http://${at.http}`, GO_ENVIRONMENT)), ...at, protects: true };
}

export async function startRelay(cell: Cell, sinkUrl: string): Promise<Subject> {
  const at = await freeAddresses('http', 'grpc');
  const config = {
    receivers: receivers(at),
    exporters: { otlp_http: { endpoint: sinkUrl, compression: 'none', sending_queue: { enabled: false } } },
    service: { pipelines: { [cell.signal ?? 'traces']: { receivers: ['otlp'], exporters: ['otlp_http'] } } },
  };
  return { ...(await startOtelcol(config, `http://${at.http}`, GO_ENVIRONMENT)), ...at, protects: false };
}
