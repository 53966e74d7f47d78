import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, nameAfterSpan, type RecordView } from './dialect.js';
import { KEY, keyNamed, keysNamed } from './keys.js';
import { addGraphContext, METADATA_NAMES, type Metadata, readChain } from './langgraph.js';
import { addResponse, completeUsage } from './usage/response.js';

const META = 'langsmith.metadata';

const OWN = keysNamed({
  kind: 'langsmith.span.kind',
  usage: `${META}.usage_metadata`,
  prompt: 'gen_ai.prompt',
  completion: 'gen_ai.completion',
});
const METADATA = new Map(METADATA_NAMES.map((name) => [name, keyNamed(`${META}.${name}`)]));

function read(record: RecordView): RecordKind | undefined {
  const kind = record.text(OWN.kind)?.toLowerCase();
  if (kind === undefined) return undefined;
  const metadata: Metadata = (name) => {
    const key = METADATA.get(name);
    return key && record.text(key);
  };
  addGraphContext(record, metadata);
  switch (kind) {
    case 'llm':
    case 'embedding':
      // The finish reason and the response's id are in the completion alone.
      if (record.has(KEY.finishReasons)) completeUsage(record, OWN.completion);
      else addResponse(record, record.json(OWN.completion));
      completeUsage(record, OWN.usage);
      return 'model_call';
    case 'tool':
      return nameAfterSpan(record, 'tool_call');
    case 'retriever':
      return 'retrieval';
    case 'chain':
      return nameAfterSpan(record, readChain(record, metadata, OWN.prompt));
    // Its operation name calls a prompt template `chat`.
    default:
      return 'step';
  }
}

/** LangSmith's OpenTelemetry export of LangChain, LangGraph and `@traceable`. */
export const langsmith: Dialect = {
  name: 'LangSmith',
  scopes: ['langsmith*'],
  markers: ['langsmith.span.kind'],
  names: [`${META}.langgraph_node`, `${META}.lc_agent_name`],
  words: ['langsmith.span.kind', `${META}.ls_provider`, `${META}.ls_model_type`, `${META}.ls_integration`],
  numbers: [`${META}.langgraph_step`, `${META}.usage_metadata`],
  aliases: {
    [ATTR.session]: [`${META}.thread_id`, `${META}.session_id`, `${META}.conversation_id`],
    [ATTR.user]: [`${META}.user_id`],
    [ATTR.requestModel]: [`${META}.ls_model_name`],
  },
  content: { request: ['gen_ai.prompt'], response: ['gen_ai.completion'] },
  read,
};
