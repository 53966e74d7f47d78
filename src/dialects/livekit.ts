import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, pick, pickCount, type RecordView, wordOf } from './dialect.js';
import { KEY, type Key, keysNamed } from './keys.js';
import { addUsage } from './usage/response.js';
import { usageOf } from './usage/shapes.js';

const OWN = keysNamed({
  metrics: 'lk.llm_metrics',
  realtimeMetrics: 'lk.realtime_model_metrics',
  speech: 'lk.speech_id',
  parentTurn: 'lk.parent_generation_id',
  toolError: 'lk.function_tool.is_error',
});

function readMetrics(record: RecordView, key: Key): void {
  const metrics = record.json(key);
  addUsage(record, usageOf(metrics));
  record.add(KEY.responseId, wordOf(pick(metrics, 'request_id')));
  record.add(KEY.requestModel, wordOf(pick(metrics, 'metadata', 'model_name')));
  record.add(KEY.provider, wordOf(pick(metrics, 'metadata', 'model_provider')));
  record.add(KEY.timeToFirstChunk, pickCount(metrics, 'ttft'));
}

function read(record: RecordView): RecordKind | undefined {
  if (!record.isSpan) return undefined;
  switch (record.name) {
    case 'llm_request':
      readMetrics(record, OWN.metrics);
      return 'model_call';
    case 'realtime_metrics':
      readMetrics(record, OWN.realtimeMetrics);
      return 'model_call';
    case 'function_tool':
      if (record.text(OWN.toolError) === 'true') record.add(KEY.outcome, 'error');
      return 'tool_call';
    // The answer after a tool call is a further turn of the same speech.
    case 'agent_turn':
    case 'assistant_turn':
      readMetrics(record, OWN.realtimeMetrics);
      record.add(KEY.invocationId, wordOf(record.text(OWN.speech)));
      return record.has(OWN.parentTurn) ? 'run' : 'agent';
    // Its other spans name a model too, but wrap a request or stand for speech.
    default:
      return record.scope.includes('livekit') ? 'step' : undefined;
  }
}

/** LiveKit Agents. */
export const livekit: Dialect = {
  name: 'LiveKit Agents',
  scopes: ['livekit-agents', 'livekit.agents*', '@livekit/agents*'],
  markers: ['lk.*'],
  spreads: ['lk.job_id', 'lk.room_name'],
  names: ['lk.agent_name'],
  words: ['lk.speech_id', 'lk.*generation_id', 'lk.job_id', 'lk.participant_kind', 'lk.tts.label', 'lk.eou.language'],
  numbers: [
    'lk.retry_count',
    'lk.interrupted',
    'lk.function_tool.is_error',
    'lk.response.ttf*',
    'lk.*_delay',
    'lk.e2e_latency',
    'lk.eou.probability',
    'lk.transcript_confidence',
  ],
  aliases: {
    [ATTR.agent]: ['lk.agent_label'],
    [ATTR.tool]: ['lk.function_tool.name'],
    [ATTR.toolCallId]: ['lk.function_tool.id'],
  },
  content: {
    system: ['lk.instructions'],
    input: ['lk.user_input', 'lk.user_transcript', 'lk.chat_ctx'],
    output: ['lk.response.text', 'lk.response.function_calls'],
    arguments: ['lk.*function_tool.arguments'],
    result: ['lk.*function_tool.output'],
  },
  read,
};
