// Runs for the tests of comparisons and patterns.
import { scoresSchema } from '../../src/config/scores.js';
import { NOON, newTrace } from '../support/ledger.js';

export const DAY = 86_400_000;
export const SCORES = scoresSchema.parse({});

const failure = (type, stack) => ({
  status: { code: 2 },
  events: [
    { name: 'exception', attributes: { 'exception.type': type, ...(stack && { 'exception.stacktrace': stack }) } },
  ],
});

/** The model calls, and then the tools in turn. A tool whose name ends in `!` fails. The agent's span comes last. */
export function runOf({
  time = NOON,
  tools = [],
  error,
  stack,
  session,
  tokens = 1000,
  model,
  ms = 1000,
  scores = {},
  attributes,
  call,
  calls: modelCalls = 1,
  escalates = false,
} = {}) {
  const trace = newTrace(time);
  const root = trace.agent('desk', {
    ms,
    attributes: { ...(session && { 'gen_ai.conversation.id': session }), ...attributes },
    ...(error && failure(error, stack)),
  });
  const calls = tools.map((name, index) =>
    trace.tool(name.replace(/!$/, ''), {
      parent: root,
      at: 20 * (index + 1),
      ...(name.endsWith('!') && failure('Timeout')),
    }),
  );
  const evaluations = Object.entries(scores).map(([name, value]) =>
    trace.action(
      'evaluation',
      {
        'gen_ai.evaluation.name': name,
        [`gen_ai.evaluation.score.${typeof value === 'number' ? 'value' : 'label'}`]: value,
      },
      { parent: root },
    ),
  );
  const models = Array.from({ length: modelCalls }, () =>
    trace.model(tokens, 0, { parent: root, model, attributes: call }),
  );
  const escalations = escalates ? [trace.action('escalation', {}, { parent: root })] : [];
  const spans = [...models, ...calls, ...evaluations, ...escalations, root];
  return Object.assign(spans, { id: trace.traceId, trace, root });
}

export const runsOf = (count, plan = (_index) => ({})) =>
  Array.from({ length: count }, (_, index) => runOf(plan(index)));

export const ofVersion = (version, more = {}) => ({ resource: { 'service.version': version, ...more } });
