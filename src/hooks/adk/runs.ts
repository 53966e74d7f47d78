// Finds the run and the span that one of ADK's callbacks belongs to.
import { context, INVALID_SPAN_CONTEXT, type Span, trace } from '@opentelemetry/api';
import { newRun, scopeOfSpan } from '../scope.js';
import type { Plugin } from './plugins.js';
import { type AdkRun, AdkSpan } from './spans.js';
import type { InvocationContext } from './types.js';

/** By RunConfig, which a Runner makes anew for each invocation and which all copies of its context share. */
const runs = new WeakMap<object, AdkSpan>();

const keyOf = ({ runConfig, session }: InvocationContext): object => runConfig ?? session;

const noSpan = (): Span => trace.wrapSpanContext(INVALID_SPAN_CONTEXT);

export function activeAdkSpan(): AdkSpan | undefined {
  const scope = scopeOfSpan(trace.getSpan(context.active()));
  return scope instanceof AdkSpan ? scope : undefined;
}

function newAdkRun(plugin: Plugin, { invocationId, session, runConfig }: InvocationContext): AdkRun {
  const run = newRun({ ...plugin.options, id: invocationId, session: session.id, user: session.userId, runConfig });
  return { ...run, plugin, reasons: new Map(), handoffCalls: new Map(), echoes: new Map(), refused: new Set() };
}

/** Takes charge of the active span, ADK's `invocation`. */
export function beginRun(plugin: Plugin, invocation: InvocationContext): AdkSpan {
  const run = newAdkRun(plugin, invocation);
  run.outermostAgent = invocation.agent?.name;
  const root = new AdkSpan(run, run.outermostAgent, trace.getActiveSpan() ?? noSpan(), undefined, 'run');
  runs.set(keyOf(invocation), root);
  return root;
}

export const rootOf = (invocation: InvocationContext): AdkSpan | undefined => runs.get(keyOf(invocation));

/** The active span, or a stand-in when the run is not sampled: guardrails and budgets apply all the same. */
export function spanOf(plugin: Plugin, invocation: InvocationContext): AdkSpan {
  const active = activeAdkSpan();
  if (active) return active;
  const run = rootOf(invocation)?.run ?? newAdkRun(plugin, invocation);
  return new AdkSpan(run, invocation.agent?.name, noSpan());
}
