// Applications that never call `startTelemetry`.
import { AgentTool, maybeSetOtelProviders } from '@google/adk';
import { trace } from '@opentelemetry/api';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ATTR } from '../../../src/conventions.js';
import { AgentcolPlugin } from '../../../src/hooks/index.js';
import { startBackend } from '../../support/backend.js';
import { ofKind, receivedBy } from '../wire.js';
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

test("the plugin joins ADK's own SDK, even one that starts later, and withholds its content", async () => {
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const tools = [tool('fails', () => Promise.reject(new Error('CANARY')))];
  const { send } = await converse(agent('a', [call('fails', { query: 'CANARY' }), say('CANARY')], { tools }));
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', undefined);
  vi.stubEnv('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', `${backend.httpUrl}/v1/traces`);
  maybeSetOtelProviders();
  await send('CANARY');
  await trace.getTracerProvider().getDelegate().shutdown();

  expect(ofKind(receivedBy(backend), 'tool_call')).toMatchObject([{ attributes: { [ATTR.outcome]: 'error' } }]);
  expect(backend.text()).not.toContain('CANARY');
});
