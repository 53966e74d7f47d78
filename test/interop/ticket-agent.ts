// A real ADK agent on a scripted model that stays up. Its twin is python/ticket_agent.py. Each line of input is a run,
// `{user, text}`. Once that is exported, a line of output says how it ended. The model looks the text up, and then fails
// if the text says so.
import { createInterface } from 'node:readline';
import { BaseLlm, FunctionTool, InMemoryRunner, LlmAgent, setLogger } from '@google/adk';
import { AgentcolPlugin, sendEvent, startTelemetry } from 'agentcol/hooks';

let calls = 0;

class ScriptedModel extends BaseLlm {
  async *generateContentAsync({ contents }) {
    calls++;
    const { text, functionResponse } = contents.at(-1).parts[0];
    const found = functionResponse?.response.found;
    if (found?.includes('fail')) throw new Error(`cannot answer ${found}`);
    const part = found ? { text: `I found ${found}` } : { functionCall: { name: 'look_up', args: { text } } };
    const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10 };
    yield { content: { role: 'model', parts: [part] }, usageMetadata };
  }

  connect() {
    return Promise.reject(new Error('no live mode'));
  }
}

setLogger(null);
const telemetry = startTelemetry();
const agent = new LlmAgent({
  name: 'tickets',
  model: new ScriptedModel({ model: 'gemini-2.5-flash' }),
  instruction: 'Answer tickets.',
  tools: [new FunctionTool({ name: 'look_up', description: 'Finds.', execute: ({ text }) => ({ found: text }) })],
});
const plugin = new AgentcolPlugin({ guardBudget: true, captureOnFailure: true, captureOnDemand: true });
const runner = new InMemoryRunner({ agent, plugins: [plugin] });

async function run({ user: userId, text, mode }) {
  calls = 0;
  const session = { appName: runner.appName, userId, sessionId: `session-of-${userId.split('@')[0]}` };
  await runner.sessionService.getOrCreateSession(session);
  const newMessage = { role: 'user', parts: [{ text }] };
  const runConfig = { telemetry: { captureMessageContent: mode } };
  let error = null;
  for await (const event of runner.runAsync({ ...session, newMessage, runConfig })) error = event.errorCode ?? null;
  return { model_calls: calls, error };
}

for await (const line of createInterface(process.stdin)) {
  const order = JSON.parse(line);
  const report = await (order.event ? sendEvent(order.event) : run(order));
  await telemetry.flush();
  console.log(JSON.stringify(report));
}
