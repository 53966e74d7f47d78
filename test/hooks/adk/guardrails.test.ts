import { expect, test } from 'vitest';
import { ATTR } from '../../../src/conventions.js';
import { AgentcolPlugin } from '../../../src/hooks/index.js';
import { useWire } from '../wire.js';
import { agent, call, converse, say, tool } from './script.js';

const wire = useWire();

test.each([
  ['Run', 'run', 'Blocked by a policy.'],
  ['Agent', 'agent', 'Blocked by a policy.'],
  ['Model', 'model_call', 'Blocked by a policy.'],
  ['Tool', 'tool_call', 'Sorry.'],
])('a guardrail that throws before a %s blocks it, with the error recorded', async (step, kind, answer) => {
  const moderation = () => JSON.parse('CANARY');
  const ran = [];
  const root = agent('shop', [call('refund'), say('Sorry.')], { tools: [tool('refund', () => ran.push('refund'))] });
  const events = await (
    await converse(root, { plugins: [new AgentcolPlugin({ [`before${step}`]: moderation })] })
  ).send();

  expect(ran).toEqual([]);
  expect(events.at(-1).content.parts).toEqual([{ text: answer }]);
  expect(await wire.actions(kind)).toMatchObject([
    {
      [ATTR.outcome]: 'blocked',
      [ATTR.policy]: 'moderation',
      [ATTR.reasonCode]: 'guardrail_error',
      [ATTR.errorType]: 'SyntaxError',
    },
  ]);
  expect(await wire.text()).not.toContain('CANARY');
});
