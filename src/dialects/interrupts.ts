// Exceptions that frameworks throw to steer a run. Instrumentations record them as failures.
import type { Outcome } from '../conventions.js';

/** LangGraph's interrupts and Pydantic AI's deferred calls wait for a person. A `ParentCommand` only leaves a subgraph. */
const CONTROL_FLOW =
  /^(?:\w{1,32}\.){0,4}(GraphInterrupt|NodeInterrupt|ApprovalRequired|CallDeferred|ParentCommand)(?:[(:]|$)/;

/** `text` is the exception's type or, from senders that wrap every error in one type, its message. */
export function outcomeOfException(text: string | undefined): Outcome | undefined {
  const name = text === undefined ? undefined : CONTROL_FLOW.exec(text)?.[1];
  if (name === undefined) return undefined;
  return name === 'ParentCommand' ? 'ok' : 'pending';
}
