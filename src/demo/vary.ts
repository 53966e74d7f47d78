// Makes a busy shop of the few recorded runs: other customers, tenants and releases, and things that go wrong.
import { ATTR } from '../conventions.js';
import type { Recording, Span } from './replay.js';

const STATUS_ERROR = 2;

const attribute = (span: Span, key: string): unknown =>
  Object.values(span.attributes.find((one) => one.key === key)?.value ?? {})[0];

const withAttribute = (span: Span, key: string, value: Record<string, unknown>): Span => ({
  ...span,
  attributes: [...span.attributes.filter((one) => one.key !== key), { key, value }],
});

const mapSpans = (recording: Recording, change: (span: Span, index: number) => Span): Recording => ({
  ...recording,
  spans: recording.spans.map(({ scope, span }, index) => ({ scope, span: change(span, index) })),
});

export const withText = (recording: Recording, key: string, text: string): Recording =>
  mapSpans(recording, (span) => withAttribute(span, key, { stringValue: text }));

export const replacing = (recording: Recording, text: string, by: string): Recording =>
  JSON.parse(JSON.stringify(recording).replaceAll(text, () => by));

/** As when the instructions have grown. */
export const withMoreInput = (recording: Recording, tokens: number): Recording =>
  mapSpans(recording, (span) => {
    const input = attribute(span, ATTR.inputTokens);
    return input === undefined ? span : withAttribute(span, ATTR.inputTokens, { intValue: Number(input) + tokens });
  });

const failed = (span: Span, errorType: string): Span => ({
  ...withAttribute(span, ATTR.errorType, { stringValue: errorType }),
  status: { code: STATUS_ERROR },
});

/** The tool fails, and the agent goes on to answer. */
export const withFailedTool = (recording: Recording, errorType: string): Recording =>
  mapSpans(recording, (span) => (attribute(span, ATTR.kind) === 'tool_call' ? failed(span, errorType) : span));

/** The first call of this kind hangs until the run's end, and fails it. */
export function endingAt(recording: Recording, kind: 'tool_call' | 'model_call', errorType: string): Recording {
  const at = recording.spans.findIndex(({ span }) => attribute(span, ATTR.kind) === kind);
  const isOuter = (span: Span): boolean => ['agent', 'run'].includes(String(attribute(span, ATTR.kind)));
  const spans = recording.spans.filter(({ span }, index) => index <= at || isOuter(span));
  const ofAnswer = new Set<string>([ATTR.inputTokens, ATTR.outputTokens, ATTR.duration]);
  const end = spans[at + 1]?.span.endTimeUnixNano;
  return mapSpans({ ...recording, spans }, (span, index) => {
    if (index < at) return span;
    const attributes = span.attributes.filter(({ key }) => !ofAnswer.has(key));
    return failed({ ...span, attributes, ...(index === at && end && { endTimeUnixNano: end }) }, errorType);
  });
}
