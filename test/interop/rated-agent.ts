// Without arguments, one ADK run whose invocation id is printed. With that id, a thumbs-down.
import { AgentcolPlugin, sendFeedback, startTelemetry } from 'agentcol/hooks';

const [run_id] = process.argv.slice(2);
if (run_id) {
  const comment = 'No help. Write to ann@example.com';
  console.log((await sendFeedback({ run_id, name: 'thumbs', score: 0, label: 'down', comment, id: 'vote' })).id);
} else {
  startTelemetry();
  const { InMemoryRunner, LlmAgent } = await import('@google/adk');
  const { geminiOr } = await import('../../examples/scripted-model.js');
  const agent = new LlmAgent({ name: 'desk', model: geminiOr(() => 'Try again.') });
  const runner = new InMemoryRunner({ agent, plugins: [new AgentcolPlugin()] });
  const newMessage = { parts: [{ text: 'It does not work.' }] };
  for await (const event of runner.runEphemeral({ userId: 'ann', newMessage })) console.log(event.invocationId);
}
