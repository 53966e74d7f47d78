import { AgentTool } from '@google/adk';
import { expect, test } from 'vitest';
import { AgentcolPlugin } from '../../../src/hooks/index.js';
import { agent, call, converse, say, tool } from './script.js';

test('guardrails and observers work when nothing is recorded, in an AgentTool too', async () => {
  const seen = [];
  const plugin = new AgentcolPlugin({
    beforeTool: ({ name }) => (name === 'wipe' ? { refused: true } : undefined),
    afterTool: ({ agent, name, outcome }) => seen.push(`${agent} ${name} ${outcome}`),
    afterRun: ({ outcome }) => seen.push(`run ${outcome}`),
  });
  const helper = agent('helper', [call('wipe'), say('Refused.')], { tools: [tool('wipe', () => seen.push('wiped'))] });
  const lead = agent('lead', [call('helper', { request: 'Go.' }), say('Done.')], {
    tools: [new AgentTool({ agent: helper })],
  });
  await (await converse(lead, { plugins: [plugin] })).send();

  expect(seen).toEqual(['helper wipe blocked', 'lead helper ok', 'run ok']);
});
