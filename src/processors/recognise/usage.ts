// Gives a model call, or an agent that states usage, its canonical counts, cost, tier and provider.
import { wordOf } from '../../dialects/dialect.js';
import { KEY, type Key } from '../../dialects/keys.js';
import { providerNamed, providerOfModel } from '../../dialects/providers.js';
import { addFinishReason, addResponse, addUsage, hasUsage } from '../../dialects/usage/response.js';
import { isUsageKey, partsLeftOut, usageOf } from '../../dialects/usage/shapes.js';
import { COST_KEYS, FINISH_REASON_KEYS, SERVICE_TIER_KEYS, TOTAL_KEYS } from '../../dialects/usage/spellings.js';
import type { Value } from '../../otlp/values.js';
import { decode, structureOf } from '../index/attribute.js';
import { createTextMemo } from '../text-memo.js';
import type { Behaviour } from './catalogue.js';
import type { TelemetryRecord } from './record.js';

const UNKNOWN_PROVIDER = 'unknown';
const HOLDS_RESPONSE = /(?:usage|usage_?metadata|response)$/i;

const namedProvider = createTextMemo((sent) => providerNamed(sent) ?? '');
const modelProvider = createTextMemo((model) => providerOfModel(model) ?? '');

function correctProvider(record: TelemetryRecord): void {
  const sent = record.text(KEY.provider);
  const provider = (sent && namedProvider(sent)) || modelProvider(record.text(KEY.requestModel) ?? '');
  if (sent === undefined) record.add(KEY.provider, provider || undefined);
  else if (provider !== sent) record.add(KEY.correctedProvider, provider || UNKNOWN_PROVIDER);
}

function firstSent(record: TelemetryRecord, keys: readonly Key[]): Key | undefined {
  for (const key of keys) if (record.has(key)) return key;
  return undefined;
}

/** For a call without counts under any known key: a key that ends in a provider's word for one, or else a response. */
function searchForUsage(record: TelemetryRecord): void {
  const counts: Record<string, Value> = {};
  const responses = [];
  for (let part = record.message.first; part !== undefined; part = part.next) {
    const { name, treatment } = part.key;
    if (!part.isSent || treatment === 'dropped' || treatment === 'temp') continue;
    const word = name.slice(name.lastIndexOf('.') + 1);
    if (/token|count/i.test(word) && isUsageKey(word)) counts[word] = decode(part);
    else if (HOLDS_RESPONSE.test(word)) responses.push(part);
  }
  addUsage(record, usageOf(counts));
  for (const part of responses) if (!hasUsage(record)) addResponse(record, structureOf(decode(part)));
}

/** Input includes the cache and output the reasoning. A count that is less than its part has surely left it out. */
function correctCounts(record: TelemetryRecord, { cacheTests }: Behaviour): void {
  const cached = (record.count(KEY.cacheReadTokens) ?? 0) + (record.count(KEY.cacheWriteTokens) ?? 0);
  const reasoning = record.count(KEY.reasoningTokens) ?? 0;
  if (cached === 0 && reasoning === 0) return;
  const input = record.count(KEY.inputTokens) ?? 0;
  const output = record.count(KEY.outputTokens) ?? 0;
  const totalKey = firstSent(record, TOTAL_KEYS);
  const leftOut =
    totalKey && partsLeftOut({ input, output, cacheRead: cached, reasoning, total: record.count(totalKey) });
  if (cached > 0 && (input < cached || leftOut?.cache || cacheTests.some((test) => test(record, !!leftOut)))) {
    record.add(KEY.correctedInputTokens, input + cached);
  }
  if (output < reasoning || leftOut?.reasoning) record.add(KEY.correctedOutputTokens, output + reasoning);
}

export function normaliseUsage(record: TelemetryRecord, behaviour: Behaviour): void {
  const cost = firstSent(record, COST_KEYS);
  if (!hasUsage(record)) {
    if (record.kind === 'model_call') searchForUsage(record);
    else if (cost === undefined && !record.has(KEY.runningTotal)) return;
  }
  correctProvider(record);
  correctCounts(record, behaviour);
  // A cost of zero is what senders state when they know no price.
  if (cost) record.add(KEY.statedCost, record.count(cost) || undefined);
  const tier = firstSent(record, SERVICE_TIER_KEYS);
  if (tier) record.add(KEY.serviceTier, wordOf(record.text(tier)));
  const reason = record.has(KEY.finishReasons) ? undefined : firstSent(record, FINISH_REASON_KEYS);
  if (reason) addFinishReason(record, record.text(reason));
}
