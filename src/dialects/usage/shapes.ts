// The one reader of the objects in which providers and frameworks state a call's usage.
import type { Value } from '../../otlp/values.js';
import { isMap, pick, pickCount } from '../dialect.js';

/** Paths within a usage object, in lower case and without underscores. `in.` and `out.` stand for each side's details. */
const SPELLINGS = {
  input: 'inputtokens prompttokens prompttokencount inputtokencount promptevalcount in.total',
  output: `outputtokens completiontokens candidatestokencount outputtokencount responsetokencount generationtokencount
    evalcount out.total`,
  total: 'totaltokens totaltokencount tokens',
  cacheRead: `in.cachedtokens in.cacheread in.cachereadtokens cachereadinputtokens cachereadtokens cachedtokens
    cachedcontenttokencount cachedcontenttokens cachedinputtokens cachedprompttokens promptcachedtokens
    promptcachehittokens cachedtokencount`,
  cacheWrite: `in.cachewritetokens in.cachecreation in.cachecreationtokens in.cachewrite cachecreationinputtokens
    cachewriteinputtokens cachewritetokens cachecreationtokens promptcachecreationtokens cachewritetokencount`,
  cacheWrite1h: 'cachecreation.ephemeral1hinputtokens in.ephemeral1hinputtokens cachecreation1htokens',
  reasoning: `out.reasoningtokens out.reasoning reasoningtokens thoughtstokencount thoughtstokens reasoningtokencount
    completionreasoningtokens reasoningoutputtokens`,
  toolPrompt: 'tooluseprompttokencount',
  audioInput: 'in.audiotokens in.audio inputaudiotokens promptaudiotokens',
  audioOutput: 'out.audiotokens out.audio outputaudiotokens completionaudiotokens',
  imageInput: 'in.imagetokens in.image inputimagetokens',
  imageOutput: 'out.imagetokens out.image outputimagetokens',
  webSearches: 'servertooluse.websearchrequests',
  cost: 'cost totalcost costusd',
} as const;

type Field = keyof typeof SPELLINGS;

/** Input includes the cache, and output the reasoning. */
export type Usage = Partial<Record<Field, number>>;

const FIELDS = new Map(
  Object.entries(SPELLINGS).flatMap(([field, paths]) => paths.split(/\s+/).map((path) => [path, field as Field])),
);
const INPUT_DETAILS = /^(?:input|prompt)tokens?(?:details)?$/;
const OUTPUT_DETAILS = /^(?:output|completion|candidates|response)tokens?(?:details)?$/;
/** Anthropic's and Bedrock's words for a cache that the input leaves out, and Gemini's for such reasoning. */
const CACHE_APART = /^cache(?:read|creation|write)inputtokens$/;
const REASONING_APART = /^thoughts/;
const MAX_KEY_LENGTH = 48;

const fold = (key: string): string => (key.length > MAX_KEY_LENGTH ? '' : key.replaceAll('_', '').toLowerCase());

export const isUsageKey = (key: string): boolean => FIELDS.has(fold(key));

/** Gemini lists its details as `{modality, tokenCount}`. */
function detailsOf(details: Value): [string, Value | undefined][] {
  if (!Array.isArray(details)) return isMap(details) ? Object.entries(details) : [];
  return details.map((item) => {
    const modality = pick(item, 'modality');
    return [typeof modality === 'string' ? modality : '', pick(item, 'tokenCount') ?? pick(item, 'token_count')];
  });
}

function pathsOf(usage: Record<string, Value>): [string, Value | undefined][] {
  return Object.entries(usage).flatMap(([key, value]): [string, Value | undefined][] => {
    const name = fold(key);
    if (typeof value !== 'object') return [[name, value]];
    const side = INPUT_DETAILS.test(name) ? 'in' : OUTPUT_DETAILS.test(name) ? 'out' : name;
    return detailsOf(value).map(([detail, count]) => [`${side}.${fold(detail)}`, count]);
  });
}

export const cachedOf = (usage: Usage): number => (usage.cacheRead ?? 0) + (usage.cacheWrite ?? 0);

/** Which parts the counts leave out, as far as their stated total shows. */
export function partsLeftOut(usage: Usage): { cache: boolean; reasoning: boolean } | undefined {
  if (usage.total === undefined) return undefined;
  const rest = usage.total - (usage.input ?? 0) - (usage.output ?? 0) - (usage.toolPrompt ?? 0);
  const [cached, reasoning] = [cachedOf(usage), usage.reasoning ?? 0];
  if (rest === 0) return { cache: false, reasoning: false };
  if (rest === cached || rest === cached + reasoning) return { cache: true, reasoning: rest > cached };
  return rest === reasoning ? { cache: false, reasoning: true } : undefined;
}

/** Undefined unless the value states an input or an output count. */
export function usageOf(value: Value | undefined): Usage | undefined {
  if (!isMap(value)) return undefined;
  const usage: Usage = {};
  const spelt = { cache: false, reasoning: false };
  for (const [path, sent] of pathsOf(value)) {
    const field = FIELDS.get(path);
    const count = field && pickCount(sent);
    if (field === undefined || count === undefined) continue;
    usage[field] ||= count;
    spelt.cache ||= CACHE_APART.test(path);
    spelt.reasoning ||= REASONING_APART.test(path);
  }
  if (usage.input === undefined && usage.output === undefined) return undefined;
  const leftOut = partsLeftOut(usage) ?? spelt;
  const { input = 0, output = 0, reasoning = 0, toolPrompt } = usage;
  const cached = cachedOf(usage);
  if (cached > 0 && (leftOut.cache || input < cached)) usage.input = input + cached;
  if (toolPrompt) usage.input = (usage.input ?? 0) + toolPrompt;
  if (reasoning > 0 && (leftOut.reasoning || output < reasoning)) usage.output = output + reasoning;
  return usage;
}
