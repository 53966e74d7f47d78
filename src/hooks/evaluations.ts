// An evaluation belongs to the run that records it. One that is recorded anywhere else is sent as feedback, so that it
// makes no run of its own.
import { context, isSpanContextValid, trace } from '@opentelemetry/api';
import { ATTR, isLabel } from '../conventions.js';
import { type Evaluation, emitEvaluation } from './actions.js';
import { type Feedback, sendFeedback } from './collector/send-feedback.js';
import { safely, warnOnce } from './safely.js';
import { type Run, type Scope, scopeIn } from './scope.js';

const REMEDY = 'To score a run later, call sendFeedback({ run_id, name, score }).';

/** The evaluations of runs that were given their invocation id and have done nothing else so far. */
const early = new WeakMap<Run, [Scope, Evaluation][]>();

function sendOn(target: Omit<Feedback, 'name'>, { name, score, label, explanation }: Evaluation): void {
  const isProse = label !== undefined && !isLabel(label);
  const comment = explanation ?? (isProse ? label : undefined);
  void sendFeedback({ ...target, name, score, label: isProse ? undefined : label, comment });
}

function recordOutsideAnyRun(evaluation: Evaluation): void {
  const active = trace.getActiveSpan()?.spanContext();
  const traceId = active && isSpanContextValid(active) ? active.traceId : undefined;
  const fate = traceId ? 'counts only if the current trace has one' : 'was not recorded';
  warnOnce(`record.evaluation() was called outside a run, and ${fate}. ${REMEDY}`);
  if (traceId) sendOn({ trace_id: traceId }, evaluation);
}

export function recordEvaluation(evaluation: Evaluation): void {
  const scope = scopeIn(context.active());
  if (scope === undefined) recordOutsideAnyRun(evaluation);
  else if (!early.get(scope.run)?.push([scope, evaluation])) emitEvaluation(scope, evaluation);
}

/** Says that the run does an agent's work, so its evaluations are its own. An HTTP or database call is no such work. */
export function noteActivity(run: Run): void {
  const held = early.get(run);
  if (held === undefined) return;
  early.delete(run);
  for (const [scope, evaluation] of held) safely(() => emitEvaluation(scope, evaluation));
}

/** Does the work of a run that was given its invocation id. If that only scores, it scores the earlier run with this id. */
export async function unlessOnlyScoring<T>(root: Scope, work: () => T): Promise<Awaited<T>> {
  const { run } = root;
  if (root.span.isRecording()) early.set(run, []);
  try {
    const result = await work();
    const held = early.get(run)?.splice(0) ?? [];
    if (held.length > 0)
      warnOnce(`A run that only recorded evaluations was sent as feedback on its invocation id. ${REMEDY}`);
    for (const [scope, evaluation] of held) {
      for (const { span } of [root, scope]) span.setAttribute(ATTR.kind, 'step');
      safely(() => sendOn({ invocation_id: run.id }, evaluation));
    }
    return result;
  } finally {
    noteActivity(run);
  }
}
