// What the hooks add to a model or tool call, against a plain OpenTelemetry span with the same attributes.
// Run `npm run build`, then `npx tsx bench/hooks.ts`. Figures are the agent process's CPU time, export included.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as turn } from 'node:timers/promises';
import { type Attributes, trace } from '@opentelemetry/api';
import type { tracing } from '@opentelemetry/sdk-node';
import { type CaptureMode, createHooks, startTelemetry } from 'agentcol/hooks';

const ROUNDS = 9;
const CALLS = 4096;
const CALLS_PER_TURN = 64;
const GOAL = 1.5;

const SINK = `require('node:http').createServer((request, response) => request.resume().on('end', () => response.end()))
  .listen(0, '127.0.0.1', function () { console.log(this.address().port); });`;
const sink = spawn(process.execPath, ['--input-type=commonjs', '--eval', SINK]);
const [port] = await once(sink.stdout, 'data');

let lastSpan: tracing.ReadableSpan | undefined;
const recorder: tracing.SpanProcessor = {
  onStart() {},
  onEnd(span) {
    lastSpan = span;
  },
  async forceFlush() {},
  async shutdown() {},
};
const telemetry = startTelemetry({ endpoint: `http://127.0.0.1:${Number(port)}`, sdk: { spanProcessors: [recorder] } });
const hooks = createHooks();
// Under the hooks' own scope, so that the plain span does not pay for the processor that checks other libraries' spans.
const tracer = trace.getTracer('agentcol');

const prose = (words: number): string => 'the order of 12 lamps arrives on Friday '.repeat(words / 8);
const args = { order_id: 'ORD-1042', amount: 150, reason: 'arrived broken' };
const result = { status: 'refunded', note: prose(40) };
const messages = [{ role: 'user', content: prose(80) }];
const system = prose(250);
const response = {
  id: 'chatcmpl-1',
  model: 'gpt-4o-2024-08-06',
  choices: [{ finish_reason: 'stop', message: { content: prose(80) } }],
  usage: { prompt_tokens: 900, completion_tokens: 120, prompt_tokens_details: { cached_tokens: 512 } },
};

const CALLS_BY_NAME = {
  model: () => hooks.model({ provider: 'openai', model: 'gpt-4o', system, messages }, async () => response),
  tool: () => hooks.tool({ name: 'process_refund', args, callId: 'call-1' }, async () => result),
};

/** The same span by hand. It gets its metadata ready-made, and only turns its content into JSON. */
function plainTwin({ name, kind, attributes }: tracing.ReadableSpan): () => Promise<unknown> {
  const entries = Object.entries(attributes);
  const isContent = ([, value]: [string, unknown]): boolean => /^[[{]/.test(String(value));
  const metadata: Attributes = Object.fromEntries(entries.filter((entry) => !isContent(entry)));
  const content = entries.filter(isContent).map(([key, value]): [string, unknown] => [key, JSON.parse(String(value))]);
  const work = async (): Promise<unknown> => result;
  return () =>
    tracer.startActiveSpan(name, { kind, attributes: metadata }, async (span) => {
      try {
        for (const [key, value] of content) span.setAttribute(key, JSON.stringify(value));
        return await work();
      } finally {
        span.end();
      }
    });
}

async function microsecondsPerCall(call: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  for (let count = 1; count <= CALLS; count++) {
    await call();
    if (count % CALLS_PER_TURN === 0) await turn();
  }
  await telemetry.flush();
  const { user, system: kernel } = process.cpuUsage(before);
  return (user + kernel) / CALLS;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

async function compare(call: () => Promise<unknown>): Promise<object> {
  await call();
  const plain = plainTwin(lastSpan as tracing.ReadableSpan);
  const rounds: [number, number][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push([await microsecondsPerCall(plain), await microsecondsPerCall(call)]);
  }
  const ratio = median(rounds.map(([base, own]) => own / base));
  return {
    'plain µs': Number(median(rounds.map(([base]) => base)).toFixed(1)),
    'hooks µs': Number(median(rounds.map(([, own]) => own)).toFixed(1)),
    ratio: Number(ratio.toFixed(2)),
    [`at most ${GOAL}`]: ratio <= GOAL,
  };
}

const rows: Record<string, object> = {};
for (const mode of ['NO_CONTENT', 'SPAN_ONLY'] satisfies CaptureMode[]) {
  const run = {
    agent: 'support',
    session: 'session-1',
    user: 'user-1',
    runConfig: { telemetry: { captureMessageContent: mode } },
  };
  for (const [name, call] of Object.entries(CALLS_BY_NAME))
    rows[`${name}, ${mode}`] = await hooks.run(run, () => compare(call));
}
console.table(rows);
await telemetry.shutdown();
sink.kill();
