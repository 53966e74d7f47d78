import type { RecordKind } from '../conventions.js';
import { type Dialect, nameAfterSpan, pick, type RecordView, wordOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { addUsage } from './usage/response.js';
import { usageOf } from './usage/shapes.js';

const OWN = keysNamed({
  attributes: 'braintrust.span_attributes',
  metrics: 'braintrust.metrics',
  metadata: 'braintrust.metadata',
});

function read(record: RecordView): RecordKind | undefined {
  const type = pick(record.json(OWN.attributes), 'type');
  if (type === 'tool') return nameAfterSpan(record, 'tool_call');
  if (type === 'task' && record.isRoot) return nameAfterSpan(record, 'agent');
  const usage = usageOf(record.json(OWN.metrics));
  if (type === undefined ? usage === undefined : type !== 'llm') return undefined;
  const metadata = record.json(OWN.metadata);
  addUsage(record, usage);
  record.add(KEY.requestModel, wordOf(pick(metadata, 'model')));
  record.add(KEY.provider, wordOf(pick(metadata, 'provider')));
  return 'model_call';
}

/** Braintrust's SDKs that are built on OpenTelemetry. */
export const braintrust: Dialect = {
  name: 'Braintrust',
  markers: ['braintrust.span_attributes', 'braintrust.metrics', 'braintrust.input*', 'braintrust.output*'],
  numbers: ['braintrust.metrics'],
  content: { request: ['braintrust.input*'], response: ['braintrust.output*'] },
  read,
};
