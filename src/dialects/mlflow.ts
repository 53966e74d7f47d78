import type { RecordKind } from '../conventions.js';
import { type Dialect, nameAfterSpan, pick, pickCount, type RecordView, wordOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { addResponse, completeUsage } from './usage/response.js';

const OWN = keysNamed({
  type: 'mlflow.spanType',
  inputs: 'mlflow.spanInputs',
  outputs: 'mlflow.spanOutputs',
  usage: 'mlflow.chat.tokenUsage',
  cost: 'mlflow.llm.cost',
  model: 'mlflow.llm.model',
  provider: 'mlflow.llm.provider',
  requestedModel: 'model',
});

const KINDS = new Map<unknown, RecordKind>([
  ['CHAT_MODEL', 'model_call'],
  ['LLM', 'model_call'],
  ['EMBEDDING', 'model_call'],
  ['TOOL', 'tool_call'],
  ['AGENT', 'agent'],
  ['WORKFLOW', 'run'],
  ['RETRIEVER', 'retrieval'],
  ['MEMORY', 'memory'],
]);

function readModelCall(record: RecordView): void {
  const model = wordOf(record.json(OWN.model));
  record.add(KEY.requestModel, wordOf(record.json(OWN.requestedModel)) ?? model);
  if (!record.has(KEY.requestModel)) record.add(KEY.requestModel, wordOf(pick(record.json(OWN.inputs), 'model')));
  record.add(KEY.provider, wordOf(record.json(OWN.provider)));
  // The finish reason and the response's id are in the outputs alone.
  addResponse(record, record.json(OWN.outputs));
  record.add(KEY.responseModel, model);
}

function read(record: RecordView): RecordKind | undefined {
  const type = record.json(OWN.type);
  if (type === undefined) return undefined;
  const kind = KINDS.get(type) ?? (record.isRoot ? 'agent' : 'step');
  if (type === 'EMBEDDING') record.add(KEY.operation, 'embeddings');
  if (kind === 'model_call') readModelCall(record);
  if (kind === 'model_call' || kind === 'agent') {
    completeUsage(record, OWN.usage);
    record.add(KEY.statedCost, pickCount(record.json(OWN.cost), 'total_cost') || undefined);
  }
  return nameAfterSpan(record, kind);
}

/** MLflow Tracing, which sends every attribute as JSON text, a single word too. */
export const mlflow: Dialect = {
  name: 'MLflow',
  scopes: ['mlflow*'],
  markers: ['mlflow.span*'],
  ids: ['mlflow.spanType', 'mlflow.traceRequestId', 'mlflow.message.format', 'mlflow.llm.model', 'mlflow.llm.provider'],
  numbers: ['mlflow.chat.tokenUsage', 'mlflow.llm.cost', 'mlflow.spanLogLevel'],
  content: { request: ['mlflow.spanInputs'], response: ['mlflow.spanOutputs'] },
  read,
};
