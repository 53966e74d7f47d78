// What to tell someone whose configuration is wrong. A value is never quoted, since it may be a secret.
import type { z } from 'zod';

const QUEUED = 'the queue on disk batches, retries and bounds memory by itself; remove this block';

/** Blocks of the OpenTelemetry Collector that people paste, by their key without the name after a slash. */
const REPLACEMENTS = new Map(
  Object.entries({
    service:
      'agentcol has no pipelines: all that is received passes the processors in a fixed order and goes to every ' +
      "exporter. Remove this block; choose an exporter's signals with its `signals` key, and the log level with `log.level`",
    extensions:
      '/healthz and /readyz are served at `ui.endpoint`, tokens go under `access`, and `storage` replaces file_storage; remove this block',
    connectors:
      'metrics are derived from spans by default and served at `exporters.prometheus.endpoint`; remove this block',
    'processors.batch': QUEUED,
    'processors.memory_limiter': '`receivers.otlp.max_in_flight` bounds memory; remove this block',
    'processors.attributes': 'remove keys with `processors.capture.drop`, and mask values with `processors.redaction`',
    'processors.transform': 'remove keys with `processors.capture.drop`, and mask values with `processors.redaction`',
    'processors.redaction.allow_all_keys':
      'all keys are allowed unless `processors.capture` says otherwise; remove this key',
    'processors.redaction.allowed_keys': 'use `processors.capture.keep` with `strict: true`',
    'processors.redaction.blocked_values': 'use `patterns`',
    'processors.redaction.blocked_key_patterns': 'use `keys`',
    'receivers.otlp.protocols.grpc.auth': 'use `access.tokens` with the role ingest',
    'receivers.otlp.protocols.http.auth': 'use `access.tokens` with the role ingest',
  }),
);

export const replacementOf = (path: readonly PropertyKey[]): string | undefined =>
  REPLACEMENTS.get(path.map((key) => String(key).replace(/\/.*/, '')).join('.'));

const TYPE_NAMES: Record<string, string> = {
  object: 'a block of keys here',
  record: 'a block of keys here',
  array: 'a list here, such as [one, two]',
  string: 'a text here',
  number: 'a number here',
  int: 'a whole number here',
  boolean: 'true or false',
};

function editDistance(left: string, right: string): number {
  let row = Array.from({ length: right.length + 1 }, (_, index) => index);
  for (const letter of left) {
    const above = row;
    row = [(above[0] as number) + 1];
    for (let at = 0; at < right.length; at++) {
      const replaced = (above[at] as number) + Number(letter !== right[at]);
      row.push(Math.min(replaced, (above[at + 1] as number) + 1, (row[at] as number) + 1));
    }
  }
  return row[right.length] as number;
}

/** `known` is the message that `remedyOf` gave the issue. */
export function unknownKeyRemedy(key: string, known: string): string {
  const distance = (candidate: string): number => editDistance(key.toLowerCase(), candidate.toLowerCase());
  const [nearest] = known.split(', ').sort((left, right) => distance(left) - distance(right));
  const isNear = nearest !== undefined && distance(nearest) <= Math.min(2, key.length / 3);
  return `unknown key; ${isNear ? `did you mean ${nearest}?` : `remove it, or use one of ${known}`}`;
}

/** For issues whose schema has no message of its own. For unknown keys it lists the known ones. */
export const remedyOf: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'unrecognized_keys':
      return Object.keys((issue.inst as z.ZodObject).shape).join(', ');
    case 'invalid_type':
      return `${issue.input === undefined ? 'this key is required: ' : ''}write ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `write one of ${issue.values.join(', ')}`;
    case 'invalid_key':
      return issue.issues[0]?.message;
    case 'too_small':
      if (issue.origin === 'array' || issue.origin === 'string')
        return issue.minimum === 1 ? 'this may not be empty' : undefined;
      return `write a number ${issue.inclusive ? 'of at least' : 'above'} ${issue.minimum}`;
    case 'too_big':
      return issue.origin === 'number' ? `write a number of at most ${issue.maximum}` : undefined;
    default:
      return undefined;
  }
};
