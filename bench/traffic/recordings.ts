// The recorded frameworks' spans as one request, with marks for their ids and times.
import { readdirSync, readFileSync } from 'node:fs';
import { requestType } from '../../src/otlp/schema.js';
import { idMark, timeMark } from './template.js';

const CAPTURES = new URL('../../test/fixtures/captures/', import.meta.url);
/** A fixed list, so that results stay comparable when recordings are added. */
const RECORDINGS = `adk-js-customer-service adk-js-customer-service-json adk-js-customer-service-nocontent
  adk-js-edge-cases adk-js-onboarding-nocontent adk-py-event adk-py-legacy-event
  adk-py-legacy-experimental adk-py-legacy-nocontent adk-py-legacy-span
  adk-py-legacy-span-and-event adk-py-nocontent adk-py-span adk-py-span-and-event adk-py-stable
  langfuse-python mastra openai-agents-openinference openai-agents-otel
  openinference-langgraph-anthropic openllmetry-anthropic otel-openai-chat pydantic-ai
  pydantic-ai-format-2 strands vercel-ai-7 vercel-ai-7-legacy`.split(/\s+/);
const RECORD_ID = /"(traceId|spanId|parentSpanId)":"([^"]+)"/g;
const TIME = /(?<=UnixNano":")\d+/g;
const ID_ATTRIBUTE =
  /"key":"[\w.]*(?:session|conversation|invocation|event|response|call)[._]?id","value":\{"stringValue":"([\w-]{6,})"/gi;
/** What users, models and tools said. System prompts keep their text. */
const SAID = /CANARY_(?:USER|REPLY|ARG|RESULT)/g;

/** What the recordings plant and no mode may let through. */
export const RECORDED_SECRETS = ['CANARY_TEMP', 'olivia.canary@example.com', '4111 1111 1111 1111'];
export const RECORDED_CONTENT_SIGN = 'CANARY_USER';

interface ResourceSpans {
  scopeSpans?: { spans?: object[] }[];
}

function readRecording(name: string): ResourceSpans[] {
  const type = requestType('traces');
  const directory = new URL(`${name}/`, CAPTURES);
  return readdirSync(directory)
    .filter((file) => file.endsWith('-traces.pb'))
    .map((file) => type.decode(readFileSync(new URL(file, directory))))
    .flatMap((request) => type.toObject(request, { longs: String, bytes: String }).resourceSpans ?? []);
}

function withMarks(groups: ResourceSpans[], markFor: (original: string) => string): ResourceSpans[] {
  let text = JSON.stringify(groups);
  const milliseconds = (nanoseconds: string) => Math.floor(Number(nanoseconds) / 1e6);
  const lastMs = Math.max(...(text.match(TIME) ?? []).map(milliseconds));
  text = text.replace(TIME, (time) => timeMark(lastMs - milliseconds(time)));
  text = text.replace(RECORD_ID, (_, key, base64) => {
    return `"${key}":"${markFor(base64)}${Buffer.from(base64, 'base64').toString('hex').slice(8)}"`;
  });
  // An id is replaced wherever it stands in quotes, since some frameworks repeat it inside content.
  for (const id of new Set(Array.from(text.matchAll(ID_ATTRIBUTE), (match) => match[1] as string))) {
    text = text.replace(new RegExp(`"${id}(?=\\\\*")`, 'g'), `"${id}-${markFor(id)}`);
  }
  return JSON.parse(text.replace(SAID, (canary) => `${canary}-${markFor(canary)}`));
}

export function recordedSpans(): { resourceSpans: ResourceSpans[]; spans: number } {
  const numbers = new Map<string, number>();
  const resourceSpans = RECORDINGS.flatMap((name) =>
    withMarks(readRecording(name), (original) => {
      const key = `${name} ${original}`;
      if (!numbers.has(key)) numbers.set(key, numbers.size);
      return idMark(numbers.get(key) as number);
    }),
  );
  const scopes = resourceSpans.flatMap((group) => group.scopeSpans ?? []);
  return { resourceSpans, spans: scopes.flatMap((scope) => scope.spans ?? []).length };
}
