import { expect, test } from 'vitest';
import { ATTR } from '../../src/conventions.js';
import { DAY, escalation, spend, startAlerting, stateChange } from './rig.js';

const unpriced = (trace, parent) => [trace.model(5, 5, { parent, model: 'acme-9000' })];

test('a budget in dollars alerts once for a model without a price', async () => {
  const { run, listed } = await startAlerting({
    budgets: [
      { agent: 'helper', usd: 10 },
      { agent: 'counted', tokens: 1000 },
    ],
  });
  await run(spend(1));
  for (const agent of ['other', 'counted']) await run(unpriced, { agent });
  expect(await listed()).toEqual([]);
  for (const _ of [1, 2]) await run(unpriced);
  expect(await listed()).toMatchObject([
    { name: 'BudgetUnpriced', agent: 'helper', count: 1, summary: expect.stringContaining('acme-9000') },
  ]);
});

test('a rule sees an answer that was cut off, as any provider words it', async () => {
  const { run, names } = await startAlerting({ rules: [{ name: 'CutOff', when: "action.finish_reason == 'length'" }] });
  const ending = (reasons) => (trace, parent) => [
    trace.model(1, 1, { parent, attributes: { [ATTR.finishReasons]: reasons } }),
  ];
  for (const reason of ['stop', 'end_turn', 'tool_use', 'SAFETY']) await run(ending([reason]));
  expect(await names()).toEqual([]);
  for (const reasons of [['MAX_TOKENS'], ['stop', 'length'], ['max_output_tokens']]) await run(ending(reasons));
  expect(await names()).toEqual(['CutOff', 'CutOff', 'CutOff']);
});

test('a reminder does not begin a wait again, and another signal does', async () => {
  const { run, ledger, clock } = await startAlerting();
  async function waitFor(...pending_signals) {
    await run(stateChange({ current_step: 'SENT', pending_signals }), { session: 's' });
    clock.now += 25 * DAY;
    return (await ledger.waitingSessions())[0].since;
  }
  const since = await waitFor('signed', 'paid');
  expect(await waitFor('paid', 'signed')).toBe(since);
  expect(await waitFor('shipped')).toBe(since + 50 * DAY);
});

test('the escalation rate counts invocations', async () => {
  const { run, ledger } = await startAlerting();
  await run((trace, parent) => [1, 2, 3].flatMap(() => escalation(trace, parent)));
  for (const _ of [1, 2, 3]) await run(spend(1));
  expect(await ledger.report()).toMatchObject([{ invocations: 4, escalations: 3, escalation_rate: 0.25 }]);
});
