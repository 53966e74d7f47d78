// An ADK agent in an application of its own: adk-agent.js SDK, where SDK says who starts OpenTelemetry.
import * as adk from '@google/adk';
import * as api from '@opentelemetry/api';
import * as apiLogs from '@opentelemetry/api-logs';
import { UndiciInstrumentation } from '@opentelemetry/instrumentation-undici';
import { AgentcolPlugin, sendEvent, startTelemetry } from 'agentcol-hooks';

const instrumentations = [new UndiciInstrumentation()];
const SDKS = {
  async hooks() {
    const { shutdown } = startTelemetry({ sdk: { instrumentations } });
    return { api, logs: api.logs, shutdown };
  },
  async newest() {
    const { startNodeSdk } = await import('@opentelemetry/sdk-node');
    const sdk = startNodeSdk({ instrumentations });
    return { api, logs: api.logs, shutdown: () => sdk.shutdown() };
  },
  // ADK registers with API 1.9.0, which the application's 1.10 cannot see.
  async adk() {
    adk.maybeSetOtelProviders();
    const { createRequire } = await import('node:module');
    const adksApi = createRequire(import.meta.resolve('@google/adk'))('@opentelemetry/api');
    return { api: adksApi, logs: apiLogs.logs, shutdown: startTelemetry().shutdown };
  },
};
const sdk = await SDKS[process.argv[2]]();

class ScriptedModel extends adk.BaseLlm {
  async *generateContentAsync({ contents }) {
    const part =
      contents.length === 1 ? { functionCall: { name: 'look_up', args: {} } } : { text: contents[0].parts[0].text };
    yield {
      content: { role: 'model', parts: [part] },
      usageMetadata: { promptTokenCount: 9, candidatesTokenCount: 2 },
    };
  }
}

async function lookUp(_args, { userContent }) {
  const attributes = { 'gen_ai.input.messages': userContent.parts[0].text };
  sdk.api.trace.getTracer('application').startSpan('own', { attributes }).end();
  sdk.logs
    .getLogger('application')
    .emit({ eventName: 'gen_ai.user.message', body: userContent.parts[0].text, attributes });
  await (await fetch(`${process.env.AGENTCOL_HTTP_ENDPOINT}/stock`)).text();
  await sendEvent({ agent_id: 'shop', event_type: 'agent_start' });
  return { found: true };
}

const tools = [new adk.FunctionTool({ name: 'look_up', description: 'Looks up.', execute: lookUp })];
const agent = new adk.LlmAgent({ name: 'shop', model: new ScriptedModel({ model: 'm' }), tools });
const runner = new adk.InMemoryRunner({ agent, plugins: [new AgentcolPlugin({ guardBudget: true })] });
for (const [text, mode] of [['PRIVATE'], ['SHARED', 'SPAN_AND_EVENT']]) {
  const runConfig = { telemetry: { captureMessageContent: mode } };
  for await (const _event of runner.runEphemeral({ userId: 'u', newMessage: { parts: [{ text }] }, runConfig }));
}
await sdk.shutdown();
