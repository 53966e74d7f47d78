// What the hooks add to a model or tool call, against a plain OpenTelemetry span with the same attributes.
// Run `npm run build`, then `npx tsx bench/hooks.ts`. Figures are the agent process's CPU time, export included.
// The ADK rows compare whole runs with and without the plugin.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as turn } from 'node:timers/promises';
import type { LlmRequest, LlmResponse } from '@google/adk';
import { type Attributes, trace } from '@opentelemetry/api';
import type { tracing } from '@opentelemetry/sdk-node';
import { AgentcolPlugin, type CaptureMode, createHooks, type RunConfig, startTelemetry } from 'agentcol/hooks';
import { figure, markdownTable, median } from './figures.js';

const ROUNDS = 9;
/** The compiler takes a few thousand calls to settle. */
const WARM_UP_ROUNDS = 6;
const CALLS = 4096;
const CALLS_PER_TURN = 64;
const ADK_RUNS = 256;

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
  'Model call': () => hooks.model({ provider: 'openai', model: 'gpt-4o', system, messages }, async () => response),
  'Tool call': () => hooks.tool({ name: 'process_refund', args, callId: 'call-1' }, async () => result),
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

type Call = () => Promise<unknown>;

async function microsecondsPerCall(call: Call, calls: number): Promise<number> {
  const before = process.cpuUsage();
  for (let count = 1; count <= calls; count++) {
    await call();
    if (count % CALLS_PER_TURN === 0) await turn();
  }
  await telemetry.flush();
  const { user, system: kernel } = process.cpuUsage(before);
  return (user + kernel) / calls;
}

async function compare(plain: Call, hooked: Call, calls: number): Promise<string[]> {
  const rounds: [number, number][] = [];
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    rounds.push([await microsecondsPerCall(plain, calls), await microsecondsPerCall(hooked, calls)]);
  }
  rounds.splice(0, WARM_UP_ROUNDS);
  const columns = [rounds.map(([base]) => base), rounds.map(([, own]) => own), rounds.map(([base, own]) => own / base)];
  return columns.map((column) => figure(median(column)));
}

const rows: string[][] = [];
const MODES: CaptureMode[] = ['NO_CONTENT', 'SPAN_ONLY'];
const configOf = (mode: CaptureMode): RunConfig => ({ telemetry: { captureMessageContent: mode } });
for (const mode of MODES) {
  for (const [name, call] of Object.entries(CALLS_BY_NAME)) {
    await hooks.run({ agent: 'support', session: 'session-1', user: 'user-1', runConfig: configOf(mode) }, async () => {
      await call();
      rows.push([name, mode, ...(await compare(plainTwin(lastSpan as tracing.ReadableSpan), call, CALLS))]);
    });
  }
}

const adk = await import('@google/adk');
adk.setLogLevel(adk.LogLevel.ERROR);

class InstantModel extends adk.BaseLlm {
  async *generateContentAsync({ contents }: LlmRequest): AsyncGenerator<LlmResponse, void> {
    const part = contents.length === 1 ? { functionCall: { name: 'process_refund', args } } : { text: prose(80) };
    yield {
      content: { role: 'model', parts: [part] },
      usageMetadata: { promptTokenCount: 900, candidatesTokenCount: 120 },
    };
  }

  connect(): Promise<never> {
    throw new Error('No live mode.');
  }
}

/** Two model calls and a tool call. */
function adkRun(plugins: AgentcolPlugin[], runConfig: RunConfig): Call {
  const tools = [new adk.FunctionTool({ name: 'process_refund', description: 'Refunds.', execute: () => result })];
  const agent = new adk.LlmAgent({
    name: 'support',
    instruction: system,
    tools,
    model: new InstantModel({ model: 'm' }),
  });
  const runner = new adk.InMemoryRunner({ agent, plugins });
  return async () => {
    for await (const _event of runner.runEphemeral({
      userId: 'u',
      newMessage: { parts: [{ text: prose(80) }] },
      runConfig,
    }));
  };
}

for (const mode of MODES) {
  process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT = mode;
  const config = configOf(mode);
  rows.push([
    'ADK run',
    mode,
    ...(await compare(adkRun([], config), adkRun([new AgentcolPlugin()], config), ADK_RUNS)),
  ]);
}

console.log(markdownTable(['Step', 'Mode', 'Plain, µs', 'Hooks, µs', 'Ratio'], rows));
await telemetry.shutdown();
sink.kill();
