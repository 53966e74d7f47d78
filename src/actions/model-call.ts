// What the many spellings of a model call's facts come to.

export const FINISH_REASONS = ['stop', 'length', 'tool_call', 'content_filter', 'error', 'other'] as const;
export type FinishReason = (typeof FINISH_REASONS)[number];

/** In order of precedence, since an answer with several choices has a reason for each. */
const WORDINGS: readonly (readonly [FinishReason, RegExp])[] = [
  ['length', /length|max(imum)?(output|completion)?tokens?|tokenlimit|contextwindow/],
  ['content_filter', /filter|safety|refusal|guardrail|recitation|blocklist|prohibited|spii|toxic/],
  ['error', /error|malformed|failed|unexpected/],
  ['tool_call', /tool|functioncall/],
  ['stop', /stop|endturn|^complete|^eos|^finished/],
];

/** From the providers' words, such as `max_tokens`, `MAX_TOKENS` or `FinishReason.LENGTH`. */
export function toFinishReason(sent: readonly string[]): FinishReason | undefined {
  const words = sent.map((word) => word.toLowerCase().replace(/[^a-z]|finish_?reason/g, ''));
  const known = words.filter((word) => !/^(unknown|unspecified|none|null|)$/.test(word));
  if (known.length === 0) return undefined;
  return WORDINGS.find(([, wording]) => known.some((word) => wording.test(word)))?.[0] ?? 'other';
}

/** Undefined for the standard tier. */
export function toServiceTier(sent: string): string | undefined {
  const tier = sent.toLowerCase().replace(/^on_demand_?/, '');
  return ['', 'default', 'standard', 'standard_only', 'auto', 'unspecified'].includes(tier) ? undefined : tier;
}

/** Such as `-2024-08-06`, `@20250929`, `-0613`, `-002`, `-preview-05-20` or `-20250929-v1:0`. */
const RELEASE = /^(?:(?:-preview)?[-@](?:\d{4}-?\d\d-?\d\d|\d\d-\d\d(?:\d\d)?|\d{3,4})(?:-preview|-v\d+(?::\d+)?)?)?$/;

const withoutHost = (model: string): string => model.slice(model.lastIndexOf('/') + 1).toLowerCase();

function isReleaseOf(requested: string, answered: string): boolean {
  const name = withoutHost(requested).replace(/(-latest|:free)$/, '');
  const release = withoutHost(answered);
  return release.startsWith(name) && RELEASE.test(release.slice(name.length));
}

const last = { requested: '', answered: '', model: '' };

/** A failed call names only the requested model, so that is the name for its dated releases too. */
export function countedModel(requested: string | undefined, answered: string | undefined): string | undefined {
  if (requested === undefined || answered === undefined || requested === answered) return answered ?? requested;
  if (requested !== last.requested || answered !== last.answered)
    Object.assign(last, { requested, answered, model: isReleaseOf(requested, answered) ? requested : answered });
  return last.model;
}
