// An agent loop without a framework. A guardrail lets it read a file, and stops it from deleting one.
import { allow, block, createHooks, record, startTelemetry } from 'agentcol/hooks';

startTelemetry({ serviceName: process.env.OTEL_SERVICE_NAME ?? 'plain-loop' });

const hooks = createHooks({
  beforeTool: ({ name }) =>
    name === 'delete_file'
      ? block('Deleting files is not allowed.', { policy: 'read_only', reason: 'destructive_tool' })
      : allow('read_only'),
});

// Stand-ins for your model client and your tools.
const script: { tool?: string; args?: { path: string }; text?: string }[] = [
  { tool: 'read_file', args: { path: 'report.txt' } },
  { tool: 'delete_file', args: { path: 'report.txt' } },
  { text: 'The report is out of date, but I may not delete it.' },
];
const askModel = async (history: unknown[]) => ({
  ...script.shift(),
  usage: { inputTokens: 150 * history.length, outputTokens: 25 },
});
const runTool = async ({ path }: { path: string }) => `${path} was last changed in 2019.`;

await hooks.run({ agent: 'file_assistant', session: crypto.randomUUID(), user: 'user-1' }, async () => {
  const question = 'Delete report.txt if it is out of date.';
  const messages: unknown[] = [{ role: 'user', content: question }];
  record.userMessage(question);
  for (;;) {
    const reply = await hooks.model({ provider: 'openai', model: 'gpt-4o-mini', messages }, () => askModel(messages));
    if (!reply.tool) {
      record.agentMessage(reply.text);
      return console.log(reply.text);
    }
    const result = await hooks.tool({ name: reply.tool, args: reply.args }, runTool);
    console.log(`${reply.tool}: ${result}`);
    messages.push({ role: 'assistant', content: reply }, { role: 'tool', content: result });
  }
});
