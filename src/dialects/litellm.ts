import { ATTR, type RecordKind } from '../conventions.js';
import type { Dialect, RecordView } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { completeUsage } from './usage/response.js';

const OWN = keysNamed({ usage: 'metadata.usage_object', cacheHit: 'litellm.cache_hit' });

function read(record: RecordView): RecordKind | undefined {
  // This child repeats the request and the response as the provider saw them.
  if (record.name === 'raw_gen_ai_request') return 'step';
  completeUsage(record, OWN.usage);
  // An answer from LiteLLM's own cache repeats the usage of a call that was paid for earlier.
  if (record.text(OWN.cacheHit)?.toLowerCase() === 'true') record.add(KEY.statedCost, 0);
  return record.name === 'litellm_request' ? 'model_call' : undefined;
}

/** LiteLLM's `otel` callback, in the library and in the proxy. */
export const litellm: Dialect = {
  name: 'LiteLLM',
  scopes: ['*litellm*'],
  markers: ['litellm.*', 'metadata.usage_object'],
  fixedNames: ['Received Proxy Server Request', 'Failed Proxy Server Request'],
  ids: ['litellm.provider.model'],
  words: ['litellm.call_id', 'metadata.user_api_key_team_id', 'metadata.user_api_key_org_id'],
  numbers: ['litellm.cache_hit'],
  aliases: { [ATTR.user]: ['llm.user'] },
  read,
};
