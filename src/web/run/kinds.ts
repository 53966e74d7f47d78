import { type Action, UNKNOWN } from '../../actions/action.js';
import type { ActionKind } from '../../conventions.js';

export const KIND_WORDS: Record<ActionKind, string> = {
  agent: 'Agent',
  model_call: 'Model call',
  tool_call: 'Tool call',
  tool_result: 'Late result',
  message: 'Message',
  state_change: 'State change',
  artifact: 'Artifact',
  handoff: 'Handoff',
  escalation: 'Escalation',
  evaluation: 'Evaluation',
  error: 'Error',
  retrieval: 'Retrieval',
  memory: 'Memory',
};

/** What the action is about, by its recorded name. */
export function subjectOf(action: Action): string | undefined {
  const subjects: Record<ActionKind, string | undefined> = {
    agent: action.agent ?? UNKNOWN,
    model_call: action.model,
    tool_call: action.tool,
    tool_result: action.tool,
    message: action.author,
    state_change: action.state_keys?.join(', '),
    artifact: action.artifacts?.map(({ name }) => name).join(', '),
    handoff: action.to,
    escalation: action.reason,
    evaluation: action.evaluation?.name,
    error: action.error_type,
    retrieval: action.data_source,
    memory: action.data_source,
  };
  return subjects[action.kind];
}

export const isTool = ({ kind }: Action): boolean => kind === 'tool_call' || kind === 'tool_result';
