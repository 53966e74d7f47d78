// One step of an onboarding, in a process of its own: step.ts DATABASE SESSION SIGNAL
import { DatabaseSessionService, Runner, stringifyContent } from '@google/adk';
import { BetterSqliteDriver } from '@mikro-orm/better-sqlite';
import { AgentcolPlugin, startTelemetry } from 'agentcol/hooks';
import { hrCoordinator } from './agents.js';

startTelemetry({ serviceName: process.env.OTEL_SERVICE_NAME ?? 'onboarding' });

const [dbName, sessionId = '', signal = ''] = process.argv.slice(2);
const key = { appName: 'onboarding', userId: 'employee-1', sessionId };
// ADK cannot close its connection, so an idle one must close by itself for the process to end.
const pool = { min: 0, idleTimeoutMillis: 100, reapIntervalMillis: 100 };
const sessionService = new DatabaseSessionService({ driver: BetterSqliteDriver, dbName, pool });
const runner = new Runner({ ...key, agent: hrCoordinator, sessionService, plugins: [new AgentcolPlugin()] });

const { state } = await sessionService.getOrCreateSession(key);
const delivery = { id: String(state.hardware_call_id), name: 'order_hardware', response: { status: 'delivered' } };
const part = {
  hired: { text: 'A new colleague starts on Monday.' },
  documents_signed: { text: 'The documents are signed.' },
  hardware_delivered: { functionResponse: delivery },
}[signal];
if (!part) throw new Error(`The signal "${signal}" is none of hired, documents_signed, hardware_delivered.`);

const stateDelta = signal === 'hired' ? undefined : { current_step: signal, pending_signals: [] };
for await (const event of runner.runAsync({ ...key, newMessage: { parts: [part] }, stateDelta })) {
  const answer = event.errorMessage ?? stringifyContent(event);
  if (answer) console.log(`  ${event.author}: ${answer}`);
}
