// An ADK agent that knows nothing of agentcol, on a scripted model. OTEL_* variables are all of its configuration.
// It prints the id of its trace.
import { BaseLlm, FunctionTool, InMemoryRunner, LlmAgent, maybeSetOtelProviders } from '@google/adk';
import { metrics, trace } from '@opentelemetry/api';
import { z } from 'zod';

// With no arguments this uses no resource detector and only the OTLP exporters.
maybeSetOtelProviders();

const call = (name, args) => ({ functionCall: { name, args } });
const SCRIPT = [
  {
    parts: [
      { text: 'CANARY_THOUGHT look the order up', thought: true },
      call('check_order', { order_id: 'CANARY_ARG', api_key: 'CANARY_CRED' }),
    ],
    usage: { promptTokenCount: 900_000, candidatesTokenCount: 20, thoughtsTokenCount: 30 },
  },
  {
    parts: [call('refund', { card: '4111 1111 1111 1111' })],
    usage: { promptTokenCount: 900_100, candidatesTokenCount: 10 },
  },
  { parts: [{ text: 'CANARY_REPLY It is refunded.' }], usage: { promptTokenCount: 900_200, candidatesTokenCount: 5 } },
];

let traceId;

class ScriptedModel extends BaseLlm {
  async *generateContentAsync() {
    const { parts, usage } = SCRIPT.shift();
    yield { content: { role: 'model', parts }, usageMetadata: usage, finishReason: 'STOP' };
  }

  async connect() {
    throw new Error('the script has no live mode');
  }
}

const checkOrder = new FunctionTool({
  name: 'check_order',
  description: 'Looks an order up.',
  parameters: z.object({ order_id: z.string(), api_key: z.string() }),
  execute: () => ({ status: 'CANARY_RESULT', contact: 'olivia.canary@example.com', 'temp:cursor': 'CANARY_TEMP' }),
});

const refund = new FunctionTool({
  name: 'refund',
  description: 'Refunds to a card.',
  parameters: z.object({ card: z.string() }),
  execute() {
    traceId = trace.getActiveSpan().spanContext().traceId;
    metrics.getMeter('shop').createCounter('shop.refunds').add(1, { customer: 'olivia.canary@example.com' });
    return { refunded: true };
  },
});

const agent = new LlmAgent({
  name: process.argv[2],
  model: new ScriptedModel({ model: 'gemini-2.5-flash' }),
  instruction: 'CANARY_SYS You look after orders.',
  tools: [checkOrder, refund],
});
const runner = new InMemoryRunner({ agent, appName: 'shop' });
const session = await runner.sessionService.createSession({ appName: 'shop', userId: 'user-1' });
const newMessage = { role: 'user', parts: [{ text: 'CANARY_USER Refund my order. I am olivia.canary@example.com' }] };
for await (const event of runner.runAsync({ userId: 'user-1', sessionId: session.id, newMessage })) {
  if (event.errorMessage) throw new Error(event.errorMessage);
}

await trace.getTracerProvider().getDelegate().shutdown();
await metrics.getMeterProvider().shutdown();
console.log(traceId);
