// One small request can touch hundreds of long traces. What it costs must not depend on what they already hold.
import { expect, test } from 'vitest';
import { traces } from '../support/otlp.js';
import { post } from './load.js';
import { type Program, startProgram } from './program.js';

const TRACES = 512;
const STORED_SPANS = 2000;
const AGENT = 'marathon';
const TOOL = 'search';
const [INPUT_TOKENS, OUTPUT_TOKENS] = [7, 3];
const ROOT_ID = 'f'.repeat(16);
const STEP_MS = 10;
const CATCH_UP = { timeout: 240_000, interval: 250 };

const MODEL_CALL = {
  'gen_ai.operation.name': 'chat',
  'gen_ai.request.model': 'gpt-4o-mini',
  'gen_ai.usage.input_tokens': INPUT_TOKENS,
  'gen_ai.usage.output_tokens': OUTPUT_TOKENS,
};
const TOOL_CALL = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': TOOL };

const traceIds = Array.from({ length: TRACES }, (_, index) => (index + 1).toString(16).padStart(32, '0'));
const startedAt = Date.now() - (STORED_SPANS + 2) * STEP_MS;
const timeOf = (step: number) => startedAt + step * STEP_MS;

/** Model calls and tool calls take turns. Neither names its agent. */
const call = (traceId: string, step: number) => ({
  traceId,
  spanId: (step + 1).toString(16).padStart(16, '0'),
  parentSpanId: ROOT_ID,
  start: timeOf(step),
  end: timeOf(step + 1),
  attributes: step % 2 === 0 ? MODEL_CALL : TOOL_CALL,
});

const root = (traceId: string, steps: number) => ({
  traceId,
  spanId: ROOT_ID,
  start: startedAt,
  end: timeOf(steps),
  attributes: { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': AGENT },
});

/** Of all traces, once each has this many calls. */
function totalsAfter(steps: number) {
  const model_calls = TRACES * Math.ceil(steps / 2);
  return {
    model_calls,
    input_tokens: model_calls * INPUT_TOKENS,
    output_tokens: model_calls * OUTPUT_TOKENS,
    tool_calls: { [TOOL]: TRACES * Math.floor(steps / 2) },
  };
}

async function send(program: Program, spans: object[]) {
  expect((await post(program, traces(spans))).status).toBe(200);
}

/** Waits for these totals, and fails at once if the collector dies meanwhile. */
async function expectSummary(program: Program, totals: object, filter = '') {
  const summaryUnlessDead = async () => (program.isRunning() ? program.api(`summary${filter}`) : totals);
  await expect.poll(summaryUnlessDead, CATCH_UP).toMatchObject(totals);
  expect(program.isRunning(), 'the collector is alive').toBe(true);
  expect((await program.readiness()).status).toBe(200);
}

test(`a request with a span for each of ${TRACES} long traces fits a small heap, also after a kill`, {
  timeout: 900_000,
}, async () => {
  const program = await startProgram({}, { nodeFlags: ['--max-old-space-size=256'] });
  const sendWide = (step: number) =>
    send(
      program,
      traceIds.map((id) => call(id, step)),
    );
  for (const id of traceIds)
    await send(
      program,
      Array.from({ length: STORED_SPANS }, (_, step) => call(id, step)),
    );
  await expectSummary(program, totalsAfter(STORED_SPANS));

  await sendWide(STORED_SPANS);
  await expectSummary(program, totalsAfter(STORED_SPANS + 1));

  await program.stop('SIGKILL');
  await program.start();
  await expectSummary(program, totalsAfter(STORED_SPANS + 1));

  const steps = STORED_SPANS + 2;
  await sendWide(steps - 1);
  await expectSummary(program, totalsAfter(steps));
  await send(
    program,
    traceIds.map((id) => root(id, steps)),
  );

  const finished = { ...totalsAfter(steps), runs: TRACES };
  await expectSummary(program, finished, `?agent=${AGENT}`);
  // The totals must also hold once the traces are closed, which happens in the background.
  await expect.poll(() => program.metric('agentcol_ledger_unsettled_traces'), CATCH_UP).toBe(0);
  for (const filter of ['', `?agent=${AGENT}`]) expect(await program.api(`summary${filter}`)).toMatchObject(finished);
  const { runs } = await program.api('runs?limit=1000');
  expect(runs.map((run) => run.trace_id).sort()).toEqual(traceIds);
  for (const run of runs) {
    expect(run).toMatchObject({ agent: AGENT, in_progress: false, outcome: 'ok', model_calls: steps / 2 });
  }
});
