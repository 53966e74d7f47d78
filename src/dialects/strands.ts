import type { Dialect } from './dialect.js';
import { KEY, keysNamed } from './keys.js';

/** Strands passes on each provider's own input count, and these include the cache in theirs. */
const INCLUDES_CACHE = /^(openai[./]|gemini\/)?(gpt|o\d|gemini)/i;
/** Anthropic's API states no total, so Strands adds one up that leaves the cache out too. */
const ANTHROPIC_API = /^claude/i;

const OWN = keysNamed({ toolStatus: 'gen_ai.tool.status', olderToolStatus: 'tool.status' });

/** Strands Agents. Its spans follow the GenAI conventions, with content in span events. */
export const strands: Dialect = {
  name: 'Strands',
  scopes: ['strands*', '@strands-agents/*'],
  words: ['gen_ai.event.*_time', 'gen_ai.tool.status', 'tool.status', 'agent_loop.*_id', 'event_loop.*_id'],
  bareWords: ['role', 'id'],
  numbers: ['gen_ai.server.time_to_first_token', 'gen_ai.server.request.duration'],
  content: { input: ['gen_ai.agent.input'] },
  read(record) {
    if ((record.text(OWN.toolStatus) ?? record.text(OWN.olderToolStatus)) === 'error') record.add(KEY.outcome, 'error');
    return undefined;
  },
  countsCacheApart(record, addsUp) {
    const model = record.text(KEY.requestModel) ?? '';
    return addsUp ? ANTHROPIC_API.test(model) : !INCLUDES_CACHE.test(model);
  },
};
