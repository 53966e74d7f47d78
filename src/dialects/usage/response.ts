// Takes usage, id, model and finish reason out of a provider's response, before that goes as content.
import type { Value } from '../../otlp/values.js';
import { isMap, pick, type RecordView, wordOf } from '../dialect.js';
import { KEY, type Key } from '../keys.js';
import { parsePythonRepr } from './python-repr.js';
import { cachedOf, type Usage, usageOf } from './shapes.js';

/** Where frameworks wrap a response. Nothing else is searched, so a tool's arguments are never taken for usage. */
const WRAPPERS: ReadonlySet<string> = new Set(
  `raw custom response output result message kwargs response_metadata meta metadata replies generations generation_info
  llm_output llmOutput data body`.split(/\s+/),
);
const USAGE_KEYS = ['usage', 'usage_metadata', 'usageMetadata', 'token_usage', 'tokenUsage', 'billed_units'];
const ID_KEYS = ['id', 'responseId', 'response_id'];
const MODEL_KEYS = ['model', 'model_name', 'modelVersion', 'model_version'];
const FINISH_KEYS = ['finish_reason', 'finishReason', 'stop_reason', 'stopReason', 'done_reason'];
const MAX_DEPTH = 8;

/** Only the providers' own words are taken out of content, in any case and with any separator. */
const FINISH_REASONS: ReadonlySet<string> = new Set(
  `stop stopsequence endturn pauseturn complete length maxtokens maxoutputtokens modellength modelcontextwindowexceeded
  toolcall toolcalls tooluse functioncall malformedfunctioncall contentfilter contentfiltered guardrailintervened refusal
  safety recitation blocklist prohibitedcontent spii blocked interrupted error other`.split(/\s+/),
);
const SERVICE_TIER = /^(?:default|standard|auto|priority|flex|batch|scale|on_demand)$/;

const OTHER_PAID_TOOLS = new Set<Value | undefined>([
  'file_search_call',
  'code_interpreter_call',
  'image_generation_call',
]);

const PARTS = [
  ['cacheRead', KEY.cacheReadTokens],
  ['cacheWrite', KEY.cacheWriteTokens],
  ['reasoning', KEY.reasoningTokens],
] as const;
/** These are added only where there are any. A cost of zero is what senders state when they know no price. */
const RARE_PARTS = [
  ['cacheWrite1h', KEY.cacheWrite1hTokens],
  ['audioInput', KEY.audioInputTokens],
  ['audioOutput', KEY.audioOutputTokens],
  ['imageInput', KEY.imageInputTokens],
  ['imageOutput', KEY.imageOutputTokens],
  ['webSearches', KEY.webSearches],
  ['cost', KEY.statedCost],
] as const;

export const hasUsage = (record: RecordView): boolean => record.has(KEY.inputTokens) || record.has(KEY.outputTokens);

function addTotal(record: RecordView, key: Key, corrected: Key, count: number | undefined): void {
  if (count === undefined) return;
  if (!record.has(key)) record.add(key, count);
  else if (count > (record.count(key) ?? 0)) record.add(corrected, count);
}

export function addUsage(record: RecordView, usage: Usage | undefined): void {
  if (usage === undefined) return;
  addTotal(record, KEY.inputTokens, KEY.correctedInputTokens, usage.input);
  addTotal(record, KEY.outputTokens, KEY.correctedOutputTokens, usage.output);
  for (const [field, key] of PARTS) record.add(key, usage[field]);
  for (const [field, key] of RARE_PARTS) record.add(key, usage[field] || undefined);
}

/** Whether it is the usage that the record states already, with or without its parts. An answer may quote another. */
function isOwnUsage(record: RecordView, usage: Usage): boolean {
  const agrees = (key: Key, whole = 0, ...parts: (number | undefined)[]): boolean => {
    const sent = record.count(key);
    return !sent || sent === whole || parts.some((part) => sent + (part ?? 0) === whole);
  };
  return (
    agrees(KEY.inputTokens, usage.input, cachedOf(usage), usage.cacheWrite, usage.toolPrompt) &&
    agrees(KEY.outputTokens, usage.output, usage.reasoning)
  );
}

function firstWord(value: Value | undefined, keys: readonly string[]): string | undefined {
  for (const key of keys) {
    const word = wordOf(pick(value, key));
    if (word !== undefined) return word;
  }
  return undefined;
}

/** Python prints an enum as `FinishReason.LENGTH`. */
export function addFinishReason(record: RecordView, sent: string | undefined): void {
  const reason = sent?.slice(sent.lastIndexOf('.') + 1);
  if (reason && FINISH_REASONS.has(reason.replace(/[_-]/g, '').toLowerCase())) record.add(KEY.finishReasons, [reason]);
}

/** OpenAI lists its own tools' calls in the output, and Gemini tells of a search beside its answer. */
function addProviderTools(record: RecordView, output: Value | undefined, choice: Value | undefined): void {
  const items = Array.isArray(output) ? output : [];
  // Opening a page that a search found is free.
  const searches = items.filter(
    (item) => pick(item, 'type') === 'web_search_call' && (pick(item, 'action', 'type') ?? 'search') === 'search',
  );
  const others = items.filter((item) => OTHER_PAID_TOOLS.has(pick(item, 'type')));
  const query =
    pick(choice, 'groundingMetadata', 'webSearchQueries', 0) ??
    pick(choice, 'grounding_metadata', 'web_search_queries', 0);
  record.add(KEY.webSearches, searches.length || undefined);
  record.add(KEY.otherProviderTools, others.length + Number(query !== undefined) || undefined);
}

function addFacts(record: RecordView, response: Value, usage: Value | undefined): void {
  const choice = pick(response, 'choices', 0) ?? pick(response, 'candidates', 0);
  const incomplete = wordOf(pick(response, 'incomplete_details', 'reason'));
  const tier = wordOf(pick(response, 'service_tier') ?? pick(usage, 'service_tier'));
  addProviderTools(record, pick(response, 'output'), choice ?? response);
  record.add(KEY.responseId, firstWord(response, ID_KEYS));
  record.add(KEY.responseModel, firstWord(response, MODEL_KEYS));
  if (!record.has(KEY.finishReasons))
    addFinishReason(record, firstWord(choice, FINISH_KEYS) ?? firstWord(response, FINISH_KEYS) ?? incomplete);
  if (tier !== undefined && SERVICE_TIER.test(tier)) record.add(KEY.serviceTier, tier);
}

/** The innermost response comes first, since it is the provider's own. Only one with usage is believed. */
function visit(record: RecordView, value: Value | undefined, depth: number): void {
  if (depth > MAX_DEPTH) return;
  if (Array.isArray(value)) {
    // A stream states its usage in the last chunk, and several choices state it in the first.
    visit(record, value.at(-1), depth + 1);
    if (value.length > 1) visit(record, value[0], depth + 1);
  }
  if (!isMap(value)) return;
  // A provider's own object, which the framework could only print.
  if (depth === 0 && typeof value.raw === 'string') visit(record, parseResponse(value.raw), 1);
  for (const key in value) if (WRAPPERS.has(key)) visit(record, value[key], depth + 1);
  const key = USAGE_KEYS.find((name) => isMap(value[name]));
  // Ollama's response has its counts beside the message, and an attribute may be the usage alone.
  const stated = key !== undefined ? value[key] : depth === 0 || 'eval_count' in value ? value : undefined;
  const usage = usageOf(stated) ?? usageOf(pick(stated, 'billed_units'));
  if (usage === undefined || !isOwnUsage(record, usage)) return;
  addUsage(record, usage);
  addFacts(record, value, stated);
}

const REPR = /^\s{0,8}(?:[[{]|[\w.]{1,64}[(=])/;
const NAMES_A_COUNT = /tokens?_?(?:count)?['"]?[:=]|eval_count/i;

const parseResponse = (text: string): Value =>
  REPR.test(text) && NAMES_A_COUNT.test(text) ? parsePythonRepr(text) : null;

/** `response` is a structure, or text that JSON could not read. */
export function addResponse(record: RecordView, response: Value | undefined): void {
  visit(record, typeof response === 'string' ? parseResponse(response) : response, 0);
}

const CACHE_WORDS = [Buffer.from('cache')];
const REASONING_WORDS = ['reasoning', 'thoughts'].map((word) => Buffer.from(word));
const TOOL_WORDS = ['web_search', 'webSearch', ...OTHER_PAID_TOOLS].map((word) => Buffer.from(String(word)));

/** Reads the response under `key`, unless the attributes have all the counts that it could add. */
export function completeUsage(record: RecordView, key: Key): void {
  const mayAdd =
    !hasUsage(record) ||
    (!record.has(KEY.cacheReadTokens) && record.mentions(key, CACHE_WORDS)) ||
    (!record.has(KEY.reasoningTokens) && record.mentions(key, REASONING_WORDS)) ||
    record.mentions(key, TOOL_WORDS);
  if (mayAdd) addResponse(record, record.json(key));
}
