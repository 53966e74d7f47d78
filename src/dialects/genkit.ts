import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, nameAfterSpan, type RecordView, wordOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { completeUsage } from './usage/response.js';

const OWN = keysNamed({
  type: 'genkit:type',
  subtype: 'genkit:metadata:subtype',
  name: 'genkit:name',
  state: 'genkit:state',
  output: 'genkit:output',
  interrupt: 'genkit:metadata:interrupt',
});

const KINDS = new Map<string | undefined, RecordKind>([
  ['model', 'model_call'],
  ['embedder', 'model_call'],
  ['tool', 'tool_call'],
  ['tool.v2', 'tool_call'],
  ['flow', 'agent'],
  ['agent', 'agent'],
  ['retriever', 'retrieval'],
]);

/** A model's action is named `PLUGIN/MODEL`. */
function readModelCall(record: RecordView): void {
  const name = wordOf(record.text(OWN.name) ?? record.name) ?? '';
  const slash = name.indexOf('/');
  if (slash > 0) record.add(KEY.provider, name.slice(0, slash));
  record.add(KEY.requestModel, name.slice(slash + 1) || undefined);
  // An embedder's output is large and has no counts.
  if (record.text(OWN.subtype) === 'embedder') record.add(KEY.operation, 'embeddings');
  else completeUsage(record, OWN.output);
}

function read(record: RecordView): RecordKind | undefined {
  if (!record.has(OWN.type)) return undefined;
  const kind = KINDS.get(record.text(OWN.subtype) ?? record.text(OWN.type)) ?? (record.isRoot ? 'run' : 'step');
  if (kind === 'model_call') readModelCall(record);
  if (kind === 'tool_call' && record.has(OWN.interrupt)) {
    record.add(KEY.outcome, 'pending');
    record.add(KEY.waitsFor, 'confirmation');
  } else if (record.text(OWN.state) === 'error') record.add(KEY.outcome, 'error');
  return nameAfterSpan(record, kind);
}

/** Genkit. A flow is its agent. */
export const genkit: Dialect = {
  name: 'Genkit',
  scopes: ['genkit*'],
  markers: ['genkit:type'],
  words: ['genkit:type', 'genkit:metadata:subtype', 'genkit:state', 'genkit:name', 'genkit:key'],
  numbers: ['genkit:isRoot', 'genkit:isFailureSource'],
  aliases: { [ATTR.session]: ['genkit:sessionId'] },
  content: { request: ['genkit:input'], response: ['genkit:output'] },
  read,
};
