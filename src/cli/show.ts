import type { ActionDetail, ContentAbsence, SessionDetail, Totals } from '../actions/action.js';
import { describeAction, describeRun, toWords } from '../actions/sentence.js';
import type { RunAnswer } from '../api/answers.js';
import { ApiError, connect, type RemoteOptions } from './client.js';
import {
  formatCost,
  formatDuration,
  formatFacts,
  formatLabels,
  formatOutcome,
  formatTime,
  formatUsd,
  plural,
} from './format.js';
import { formatWaiting, runTable } from './lists.js';
import { type Cell, print, printJson, printTable } from './output.js';

const PREVIEW_LENGTH = 300;

const ABSENCES: Record<ContentAbsence, string> = {
  not_captured: 'Content was not captured.',
  expired: 'Content has expired.',
  not_permitted: "Content was asked for, but the collector's processors.capture.max does not permit it.",
};

const formatUsage = (totals: Totals): string =>
  `${plural(totals.model_calls, 'model call')}, ${totals.input_tokens} tokens in, ${totals.output_tokens} out, ${formatCost(totals)}`;

/** Leaves out what is not known. */
function printFacts(facts: Record<string, Cell>): void {
  printTable(Object.entries(facts).filter(([, value]) => value));
  print('');
}

function contentRows({ content, untrusted_source: source }: ActionDetail): Cell[][] {
  return content.map(({ role, text, truncated }) => {
    const label = role === 'result' && source ? `${role} (untrusted, from ${source})` : role;
    const preview = text.slice(0, PREVIEW_LENGTH).replace(/\s+/g, ' ');
    return ['', '', '', '', '', `  ${label}: ${preview}${truncated || text.length > PREVIEW_LENGTH ? '…' : ''}`];
  });
}

function contentNote({ actions, content_withheld }: RunAnswer): string | undefined {
  if (content_withheld) return 'Content is withheld: the token lacks the role view_content.';
  if (actions.some(({ content }) => content.length > 0)) return undefined;
  const reasons = new Set(actions.map((action) => action.content_absent));
  return ABSENCES[(['expired', 'not_permitted'] as const).find((reason) => reasons.has(reason)) ?? 'not_captured'];
}

function printTimeline(run: RunAnswer): void {
  printFacts({
    Run: run.id,
    Invocation: run.invocation_id,
    Agent: `${run.agent ?? 'unknown'} (service ${run.service})`,
    Session: run.session_id,
    User: run.user_id,
    Labels: formatLabels(run.labels),
    Started: formatTime(run.time),
    Outcome: `${formatOutcome(run)} after ${formatDuration(run.duration_ms)}`,
    Usage: formatUsage(run),
  });
  printTable([
    ['AT', 'AUTHOR', 'ACTION', 'OUTCOME', 'TOOK', 'DETAILS'],
    ...run.actions.flatMap((action) => [
      [
        `+${formatDuration(action.time - run.time)}`,
        action.author,
        action.kind,
        action.outcome,
        formatDuration(action.duration_ms),
        [formatFacts(action), formatLabels(action.labels, run.labels)].filter(Boolean).join('  '),
      ],
      ...contentRows(action),
    ]),
  ]);
  const note = contentNote(run);
  if (note) print('', note);
}

function costSentence({ cost_usd, unpriced_calls, calls_without_usage }: Totals): string {
  const missing = [
    unpriced_calls > 0 && `${plural(unpriced_calls, 'call')} without a known price`,
    calls_without_usage > 0 && `${plural(calls_without_usage, 'call')} that reported no usage`,
  ].filter(Boolean);
  if (missing.length === 0) return `It cost ${formatUsd(cost_usd)}.`;
  return cost_usd === 0
    ? 'Its cost is not known.'
    : `It cost ${formatUsd(cost_usd)}, and more for ${missing.join(' and ')}.`;
}

function printStory(run: RunAnswer): void {
  print(`${describeRun(run.actions, run)}.`, '');
  for (const [index, action] of run.actions.entries()) print(`${index + 1}. ${describeAction(action)}`);
  const took = run.outcome === 'partial' ? 'is known only in part' : `took ${formatDuration(run.duration_ms)}`;
  const ending = run.in_progress ? 'has not ended' : took;
  print('', `It began at ${formatTime(run.time)} and ${ending}. ${costSentence(run)}`);
}

function printSession(session: SessionDetail): void {
  printFacts({
    Session: session.id,
    User: session.user_id,
    Path: session.path.map(({ step }) => step).join(' → '),
    'Waiting for': formatWaiting(session),
    Time: `${formatDuration(session.active_ms)} active, ${formatDuration(session.dormant_ms)} dormant`,
    Usage: formatUsage(session),
  });
  printTable(runTable(session.runs));
}

function printSessionStory(session: SessionDetail): void {
  const { waiting } = session;
  print(
    `This session began at ${formatTime(session.time)} and has had ${plural(session.run_count, 'run')}. ${costSentence(session)}`,
  );
  for (const { step, time } of session.path) print(`At ${formatTime(time)} it moved to the step ${toWords(step)}.`);
  if (waiting)
    print(
      `It has been waiting since ${formatTime(waiting.since)}, for: ${toWords(waiting.tool ?? waiting.signals?.join(', ') ?? waiting.for)}.`,
    );
}

export async function show(id: string, options: RemoteOptions & { plain?: boolean }): Promise<void> {
  const api = await connect(options);
  const find = <Answer>(collection: string): Promise<Answer | undefined> =>
    api.get<Answer>(`/api/${collection}/${encodeURIComponent(id)}`).catch((error) => {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    });

  const found = (await find<RunAnswer>('runs')) ?? (await find<SessionDetail>('sessions'));
  if (found === undefined) throw new Error(`no run or session has the id ${id}; \`agentcol runs\` lists the newest`);
  if (options.json) printJson(found);
  else if ('actions' in found) (options.plain ? printStory : printTimeline)(found);
  else (options.plain ? printSessionStory : printSession)(found);
}
