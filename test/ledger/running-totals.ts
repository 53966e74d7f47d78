// Crews as OpenLLMetry reports them: each run states only the usage of its agents so far.
import { expect, test } from 'vitest';
import { NOON, newTrace } from '../support/ledger.js';

/** The `number`th run of a crew whose nth run makes two calls with 1000 n input tokens, of which 100 are cached. */
function crewRun(number, agent = 'a-1') {
  const trace = newTrace(NOON + 10_000 * number);
  const input = 500 * number * (number + 1);
  const usage = `{'prompt_tokens': ${input}, 'cached_prompt_tokens': ${100 * number}, 'completion_tokens': ${10 * number}, 'successful_requests': ${2 * number}}`;
  const root = trace.http({
    name: 'crewai.workflow',
    attributes: {
      'crewai.crew.usage_metrics': usage,
      'crewai.crew.agents': JSON.stringify([{ id: agent, llm: 'gpt-4o-mini' }]),
      'crewai.crew.tasks_output':
        "[TaskOutput(messages=[{'role': 'assistant'}, {'role': 'tool'}, {'role': 'assistant'}])]",
    },
  });
  return { ...trace, root, spans: [root, trace.agent('clerk', { parent: root, ms: 5 })] };
}

const inputs = async (ledger) =>
  (await ledger.runs()).runs.toReversed().map((run) => (run.calls_without_usage > 0 ? undefined : run.input_tokens));

export function runningTotalTests(start) {
  test('give a run its share once the run before it has come, over a restart and resends', async () => {
    const [first, second, third] = [1, 2, 3].map((number) => crewRun(number));
    const started = await start();
    await started.send([...third.spans, ...first.spans, ...crewRun(4, 'a-2').spans]);
    expect(await inputs(started.ledger)).toEqual([1000, undefined, undefined]);
    const { ledger, send } = await started.restart();
    for (const run of [second, third, second, first]) await send(run.spans);
    expect(await inputs(ledger)).toEqual([1000, 2000, 3000, undefined]);
    const { actions } = await ledger.run(third.traceId);
    expect(actions.filter(({ kind }) => kind === 'model_call')).toMatchObject([
      { provider: 'openai', output_tokens: 10, cache_read_tokens: 100, aggregate_usage: true, cost_usd: 0.0004485 },
    ]);
  });

  test("add nothing to a run whose model's client reports the calls", async () => {
    const { ledger, send } = await start();
    const runs = [crewRun(1), crewRun(2)];
    await send(runs.flatMap(({ spans }) => spans));
    await send(runs.map(({ model, root }) => model(7, 1, { parent: root, ms: 1 })));
    expect(await inputs(ledger)).toEqual([7, 7]);
  });
}
