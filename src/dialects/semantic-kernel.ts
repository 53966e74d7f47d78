import type { RecordKind } from '../conventions.js';
import type { Dialect, RecordView } from './dialect.js';
import { parsePythonRepr } from './usage/python-repr.js';
import { addUsage, hasUsage } from './usage/response.js';
import { usageOf } from './usage/shapes.js';

const USAGE_LINE = 'OpenAI usage: ';

/** The record is written within its call's span, and so is merged with it. */
function read(record: RecordView): RecordKind | undefined {
  const { body } = record;
  if (!body?.startsWith(USAGE_LINE)) return undefined;
  addUsage(record, usageOf(parsePythonRepr(body.slice(USAGE_LINE.length))));
  return hasUsage(record) ? 'model_call' : undefined;
}

/** Semantic Kernel's spans follow the conventions, but cached and reasoning tokens are only in a line of its log. */
export const semanticKernel: Dialect = {
  name: 'Semantic Kernel',
  scopes: ['semantic_kernel.connectors.ai.open_ai.*'],
  read,
};
