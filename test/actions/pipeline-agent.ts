// A real ADK pipeline that says `waiting` before its last stage, and goes on once its input is closed.
import { text } from 'node:stream/consumers';
import { maybeSetOtelProviders, SequentialAgent } from '@google/adk';
import { trace } from '@opentelemetry/api';
import { AgentcolPlugin, startTelemetry } from '../../src/hooks/index.js';
import { agent, converse, say } from '../hooks/adk/script.js';

const hasHooks = process.argv[2] === 'hooks';
// With no arguments this uses no resource detector and only the OTLP exporters.
const telemetry = hasHooks ? startTelemetry({ serviceName: 'newsroom' }) : maybeSetOtelProviders();
const flush = () => (telemetry ? telemetry.flush() : trace.getTracerProvider().getDelegate().forceFlush());

async function beforeAgentCallback() {
  await flush();
  console.log('waiting');
  await text(process.stdin);
}

const subAgents = [
  agent('researcher', [say('Found it.')]),
  agent('writer', [say('Wrote it.')]),
  agent('editor', [say('Checked it.')], { beforeAgentCallback }),
];
const plugins = hasHooks ? [new AgentcolPlugin()] : [];
await (await converse(new SequentialAgent({ name: 'pipeline', subAgents }), { plugins })).send();
await flush();
