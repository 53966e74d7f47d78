// Plain sentences for people who are no engineers, built from the actions alone. The page imports this file.
import { type Action, type Run, STEP_KEY } from './action.js';
import { append } from './multimap.js';

/** Tools are mostly named verb first. Only a verb that is listed is put in the past. */
const REGULAR_VERBS = new Set(
  `add analyse analyze apply approve archive assign book browse calculate call cancel charge check classify close
  compare complete compute confirm convert count create delete download edit escalate evaluate execute export extract fetch file
  generate import invite issue list load lookup mark move notify open order parse place post process provision publish
  query record refund register reject remove request reserve resolve retrieve return review save schedule search start
  store summarise summarize sync track translate update upload validate verify wait`.split(/\s+/),
);
const IRREGULAR_VERBS = new Map(
  Object.entries({
    ask: 'asked',
    build: 'built',
    buy: 'bought',
    cancel: 'cancelled',
    find: 'found',
    get: 'got',
    log: 'logged',
    look: 'looked',
    lookup: 'looked up',
    make: 'made',
    pay: 'paid',
    plan: 'planned',
    put: 'put',
    read: 'read',
    run: 'ran',
    send: 'sent',
    set: 'set',
    ship: 'shipped',
    stop: 'stopped',
    submit: 'submitted',
    transfer: 'transferred',
    write: 'wrote',
  }),
);
const WAITS = new Map([
  ['authentication', 'a sign-in'],
  ['confirmation', 'a confirmation'],
]);
const INITIALISMS = /\b(?:ai|api|crm|csv|faq|hr|http|id|json|llm|mcp|pdf|qa|sms|sql|url)\b|^it\b/g;
const MAX_PHRASES = 8;

const MAX_REMEMBERED = 2000;

/** Every run gets a sentence when it is recorded, mostly from the same few names. */
function remembered(phrase: (name: string) => string): (name: string) => string {
  const known = new Map<string, string>();
  return (name) => {
    if (known.size > MAX_REMEMBERED) known.clear();
    if (!known.has(name)) known.set(name, phrase(name));
    return known.get(name) as string;
  };
}

/** `check_order_status` and `checkOrderStatus` become `check order status`. */
export const toWords = remembered(
  (name) =>
    name
      .replace(/([a-z\d])([A-Z])/g, '$1 $2')
      .replace(/[\s_.:/-]+/g, ' ')
      .trim()
      .toLowerCase()
      .replace(INITIALISMS, (letters) => letters.toUpperCase()) || name,
);

function pastOf(verb: string): string | undefined {
  if (IRREGULAR_VERBS.has(verb)) return IRREGULAR_VERBS.get(verb);
  return REGULAR_VERBS.has(verb) ? `${verb.replace(/e$/, '').replace(/([^aeiou])y$/, '$1i')}ed` : undefined;
}

const because = ({ reason }: Action): string => (reason ? ` (${toWords(reason)})` : '');
const byPolicy = ({ policy }: Action): string => (policy ? ` by the ${toWords(policy)} policy` : '');
const withError = ({ error_type }: Action): string => (error_type ? ` (${toWords(error_type)})` : '');
const capitalise = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

const verbOf = (words: string): string => words.split(' ', 1)[0] ?? '';

const toolUsed = remembered((words) => {
  const past = pastOf(verbOf(words));
  return past ? past + words.slice(verbOf(words).length) : `used ${words}`;
});

function toolPhrase(action: Action): string {
  const words = action.tool === undefined ? 'a tool' : toWords(action.tool);
  if (action.outcome === 'ok') return toolUsed(words);
  const deed = pastOf(verbOf(words)) ? words.replace(/^lookup/, 'look up') : `use ${words}`;
  switch (action.outcome) {
    case 'blocked':
      return `tried to ${deed} but was blocked${byPolicy(action)}`;
    case 'error':
      return `tried to ${deed} but it failed${withError(action)}`;
    case 'pending':
      return `asked to ${deed} and is waiting for ${WAITS.get(action.waits_for ?? '') ?? 'the result'}`;
  }
}

function attempt(action: Action, verb: string, past: string, object: string): string {
  if (action.outcome === 'blocked') return `tried to ${verb} ${object} but was blocked${byPolicy(action)}`;
  return action.outcome === 'error'
    ? `tried to ${verb} ${object} but it failed${withError(action)}`
    : `${past} ${object}`;
}

function modelPhrase(action: Action): string {
  const model = action.model ? `the model ${action.model}` : 'the model';
  if (action.outcome === 'blocked') return `was stopped from asking ${model}${byPolicy(action)}`;
  if (action.outcome === 'error') return `asked ${model} but it failed${withError(action)}`;
  return action.finish_reason === 'length' ? `asked ${model}, whose answer was cut off at its limit` : `asked ${model}`;
}

function statePhrase({ state, state_keys: keys = [] }: Action): string {
  const step = state?.[STEP_KEY];
  if (step !== undefined) return `moved to the step “${toWords(String(step))}”`;
  return keys.length > 0 ? `noted ${keys.map(toWords).join(', ')}` : 'changed its notes';
}

function phraseOf(action: Action): string {
  switch (action.kind) {
    case 'agent':
      if (action.outcome === 'blocked') return `was stopped${byPolicy(action)}`;
      return action.outcome === 'error' ? `started work and failed${withError(action)}` : 'started work';
    case 'model_call':
      return modelPhrase(action);
    case 'tool_call':
      return toolPhrase(action);
    case 'tool_result':
      return `received ${action.outcome === 'error' ? 'a failure from' : 'the result of'} ${toWords(action.tool ?? 'a tool')}`;
    case 'message':
      if (action.outcome === 'blocked') return `sent a message that was blocked${byPolicy(action)}`;
      return action.role === 'user' ? 'sent a message' : 'replied';
    case 'state_change':
      return statePhrase(action);
    case 'artifact':
      return `saved ${action.artifacts?.map(({ name }) => name).join(', ') || 'a file'}`;
    case 'handoff':
      return `handed over to ${action.to ? toWords(action.to) : 'another agent'}`;
    case 'escalation':
      return `escalated to a person${because(action)}`;
    case 'evaluation': {
      const { name, score, label } = action.evaluation ?? {};
      return `was rated${name ? ` for ${toWords(name)}` : ''}: ${label ?? score ?? 'no score'}`;
    }
    case 'error':
      return `ran into an error${withError(action)}`;
    case 'retrieval':
      return attempt(action, 'search', 'searched', action.data_source ? toWords(action.data_source) : 'for documents');
    case 'memory':
      return attempt(
        action,
        'use',
        'used',
        `its memory${action.data_source ? ` (${toWords(action.data_source)})` : ''}`,
      );
  }
}

/** Such as "Support agent checked order status." */
export function describeAction(action: Action): string {
  const who =
    action.author === 'user' ? 'the user' : action.author === 'unknown' ? 'the agent' : toWords(action.author);
  return `${capitalise(who)} ${phraseOf(action)}.`;
}

/** What a reader would want to hear of: deeds and trouble, not each question to the model. */
function isNews(action: Action, handoffCalls: ReadonlySet<string | undefined>): boolean {
  if (action.outcome === 'blocked' || action.outcome === 'error') return true;
  if (action.kind === 'tool_call') return !handoffCalls.has(action.id) && !handoffCalls.has(action.tool_call_id);
  if (action.kind === 'state_change') return action.state?.[STEP_KEY] !== undefined;
  return ['tool_result', 'artifact', 'handoff', 'escalation', 'error', 'retrieval', 'memory'].includes(action.kind);
}

/** Some SDKs cut a span's start to the millisecond, so a retry can seem to begin before the failure ended. */
const RETRY_SLACK_MS = 1;

interface Retries {
  /** The failed calls that a later call made good. */
  readonly overcome: Set<Action>;
  /** For each such later call, how many failed before it. */
  readonly failuresBefore: Map<Action, number>;
}

function findRetries(actions: readonly Action[]): Retries {
  const retries: Retries = { overcome: new Set(), failuresBefore: new Map() };
  const failures = new Map<string, Action[]>();
  for (const action of actions) {
    const { kind, outcome, agent, tool, time } = action;
    if (kind !== 'model_call' && kind !== 'tool_call') continue;
    const call = `${kind} ${agent} ${tool}`;
    if (outcome === 'error') append(failures, call, action);
    const before = outcome === 'ok' ? failures.get(call) : undefined;
    const last = before?.at(-1);
    // A call that ran beside the failed one is no retry of it.
    if (!before || !last || last.time + (last.duration_ms ?? 0) > time + RETRY_SLACK_MS) continue;
    for (const failure of before) retries.overcome.add(failure);
    retries.failuresBefore.set(action, before.length);
    failures.delete(call);
  }
  return retries;
}

type Ending = Pick<Run, 'in_progress' | 'outcome'>;
const ENDED_WELL: Ending = { in_progress: false, outcome: 'ok' };

/** For a run without deeds or trouble. */
function quietPhrase(actions: readonly Action[], { in_progress, outcome }: Ending): string {
  const calls = actions.filter(({ kind }) => kind === 'model_call');
  if (calls.some(({ finish_reason }) => finish_reason === 'tool_call')) {
    return in_progress ? 'the model has asked for a tool' : 'the model asked for a tool, but no call was recorded';
  }
  if (in_progress) return calls.length > 0 ? 'has only asked the model so far' : 'nothing done yet';
  if (calls.length > 0) return outcome === 'ok' ? 'answered without using a tool' : 'asked the model';
  const rating = actions.find(({ kind }) => kind === 'evaluation');
  if (rating && actions.every(({ kind }) => kind === 'evaluation')) return phraseOf(rating);
  return `${outcome === 'error' ? 'failed' : 'ended'} with no model or tool call recorded`;
}

const afterFailed = (times: number, one: string): string => ` (after ${times} failed ${one}${times > 1 ? 's' : ''})`;

/** Such as "Checked order status → processed refund → escalated to a person (high value refund)". */
export function describeRun(actions: readonly Action[], ending = ENDED_WELL): string {
  const handoffs = actions.filter((action) => action.kind === 'handoff');
  const handoffCalls = new Set(handoffs.flatMap((action) => action.tool_call_id ?? action.parent_id ?? []));
  const retries = actions.some(({ outcome }) => outcome === 'error') ? findRetries(actions) : undefined;
  const news = actions.filter(
    (action) => action.kind !== 'agent' && isNews(action, handoffCalls) && !retries?.overcome.has(action),
  );
  const told: { phrase: string; times: number }[] = [];
  for (const action of news) {
    const failures = retries?.failuresBefore.get(action);
    const phrase = failures ? phraseOf(action) + afterFailed(failures, 'attempt') : phraseOf(action);
    const last = told.at(-1);
    if (last?.phrase === phrase) last.times++;
    else told.push({ phrase, times: 1 });
  }
  const phrases = told.map(({ phrase, times }) => (times > 1 ? `${phrase} (${times} times)` : phrase));
  const agent = actions.find((action) => action.kind === 'agent');
  if (agent?.outcome === 'blocked') phrases.push(phraseOf(agent));
  if (agent?.outcome === 'error' && news.at(-1)?.outcome !== 'error') phrases.push(`failed${withError(agent)}`);
  if (phrases.length > MAX_PHRASES) {
    const skipped = phrases.length - MAX_PHRASES + 1;
    phrases.splice(MAX_PHRASES / 2, skipped, `${skipped} more steps`);
  }
  if (phrases.length > 0) return capitalise(phrases.join(' → '));
  const retried = retries?.overcome.size ? afterFailed(retries.overcome.size, 'call') : '';
  return capitalise(quietPhrase(actions, ending)) + retried;
}
