// An agent that repeats one search. The collector reports the loop while it runs, and a budget ends it:
//   agentcol run --config examples/looping-agent.yaml
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentPausedError, createHooks, startTelemetry } from 'agentcol/hooks';

startTelemetry({ serviceName: process.env.OTEL_SERVICE_NAME ?? 'looping-agent' });

const hooks = createHooks({ guardBudget: true });
const MAX_TURNS = Number(process.env.MAX_TURNS ?? 40);

// A stand-in for a model that never learns. Each call costs $0.051.
async function askModel() {
  await sleep(150);
  return { args: { query: 'quarterly revenue' }, usage: { inputTokens: 20_000, outputTokens: 100 } };
}

let turns = 0;
try {
  await hooks.run({ agent: 'research-agent', session: crypto.randomUUID() }, async () => {
    for (; turns < MAX_TURNS; turns++) {
      const { args } = await hooks.model({ provider: 'openai', model: 'gpt-4o' }, askModel);
      await hooks.tool({ name: 'web_search', args }, () => 'No results.');
    }
  });
  console.log(`Gave up after ${turns} turns. No budget stopped it.`);
} catch (error) {
  if (!(error instanceof AgentPausedError)) throw error;
  console.log(`Stopped after ${turns} turns: ${error.reason}.`);
}
