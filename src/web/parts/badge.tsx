import type { ComponentChildren } from 'preact';
import { type Action, isGoing, type Run } from '../../actions/action.js';
import type { Outcome } from '../../conventions.js';
import { duration } from '../format.js';

/** The page's few colours, each with one meaning. */
export type Tone = 'plain' | 'good' | 'bad' | 'warn' | 'stop' | 'busy';

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const OUTCOME_WORDS: Record<Outcome, string> = {
  ok: 'Done',
  error: 'Failed',
  blocked: 'Blocked',
  pending: 'Waiting',
};
const OUTCOME_TONES: Record<Outcome, Tone> = { ok: 'plain', error: 'bad', blocked: 'stop', pending: 'busy' };

export const toneOf = ({ kind, outcome }: Action): Tone =>
  kind === 'escalation' ? 'warn' : kind === 'error' ? 'bad' : OUTCOME_TONES[outcome];

/** Only what did not simply succeed gets a badge. */
export function ActionBadge({ action }: { action: Action }) {
  if (action.outcome === 'ok') return action.kind === 'escalation' ? <Badge tone="warn">Escalated</Badge> : null;
  const isWorking = action.kind === 'agent' && action.outcome === 'pending';
  return <Badge tone={OUTCOME_TONES[action.outcome]}>{isWorking ? 'Working' : OUTCOME_WORDS[action.outcome]}</Badge>;
}

/** What is notable about a run, the gravest first. */
export function marksOf(run: Run): { tone: Tone; word: string }[] {
  const all: [boolean, Tone, string][] = [
    [isGoing(run), 'busy', 'Running'],
    [run.in_progress && !isGoing(run), 'plain', 'Unfinished'],
    [run.outcome === 'partial', 'plain', 'Partial'],
    [run.outcome === 'error', 'bad', 'Failed'],
    [run.escalations > 0, 'warn', 'Escalated'],
    [run.outcome === 'blocked', 'stop', 'Stopped'],
    [run.outcome !== 'blocked' && run.blocked > 0, 'stop', 'Call blocked'],
    [run.outcome === 'pending' && !run.in_progress, 'busy', 'Left waiting'],
    [run.tool_errors > 0, 'bad', 'Tool failed'],
  ];
  const marks = all.filter(([holds]) => holds).map(([, tone, word]) => ({ tone, word }));
  return marks.length > 0 ? marks : [{ tone: 'good', word: 'Done' }];
}

export const RunBadges = ({ run }: { run: Run }) => (
  <span class="badges">
    {marksOf(run).map(({ tone, word }) => (
      <Badge key={word} tone={tone}>
        {word}
      </Badge>
    ))}
  </span>
);

/** A partial run is known only from its log records, between which less time lies than it took. */
export const lengthOf = ({ outcome, duration_ms }: Run): string =>
  duration(outcome === 'partial' ? undefined : duration_ms);
