import { useState } from 'preact/hooks';
import type { Run, SessionDetail } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import { encode, runPath, withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { useNow } from '../data/use-now.js';
import { useStream } from '../data/use-stream.js';
import {
  capitalised,
  cost,
  count,
  dayAndClock,
  dollarsThatAddUp,
  duration,
  exactTime,
  MINUTE,
  period,
  SECOND,
  sum,
  tokens,
  whole,
} from '../format.js';
import { Badge, lengthOf, marksOf, RunBadges } from '../parts/badge.js';
import { Id } from '../parts/copy.js';
import { Icon } from '../parts/icon.js';
import { Facts, Heading, Panel } from '../parts/layout.js';
import { LongList } from '../parts/long-list.js';
import { Sentence, sentenceOf } from '../parts/sentence.js';
import { Empty, Loaded } from '../parts/states.js';
import { endOf, Timeline } from './timeline.js';
import { awaited } from './waiting.js';

const SESSIONS = { name: 'Sessions', href: '/sessions' };
const RECHECK_MS = 10 * SECOND;
const ENTRY_HEIGHT = 84;
const SHOWN_STEPS = 12;

function storyOf({ waiting, current_step, run_count, time, last_active }: SessionDetail, now: number): string {
  if (waiting) return `Has been waiting ${period(Math.max(0, now - waiting.since))} for ${awaited(waiting)}`;
  const runs = `${count(run_count, 'run')} over ${period(last_active - time)}`;
  return current_step ? `Reached the step “${toWords(current_step)}” after ${runs}` : runs;
}

/** The numbers are those on the timeline, where a step has no room for its name. */
function Path({ path }: Pick<SessionDetail, 'path'>) {
  const [showsAll, setShowsAll] = useState(false);
  if (path.length === 0) return null;
  const steps = path.map(({ step, time, run_id }, index) => (
    <li key={`${time} ${step}`}>
      <a
        href={runPath(run_id)}
        title={exactTime(time)}
        data-number={index + 1}
        aria-current={index === path.length - 1 ? 'step' : undefined}
      >
        {capitalised(toWords(step))}
      </a>
    </li>
  ));
  const between = path.length - SHOWN_STEPS;
  if (between > 1 && !showsAll) {
    const more = (
      <li key="more">
        <button type="button" class="more" onClick={() => setShowsAll(true)}>
          {count(between, 'more step')}
        </button>
      </li>
    );
    steps.splice(SHOWN_STEPS / 2, between, more);
  }
  return (
    <ol class="path" aria-label="Steps">
      {steps}
    </ol>
  );
}

/** What the runs that are too early to be listed add to the session. */
function earlierIn(session: SessionDetail) {
  const rest = (measure: 'cost_usd' | 'unpriced_calls' | 'calls_without_usage'): number =>
    Math.max(0, session[measure] - sum(session.runs.map((run) => run[measure])));
  const runs = session.run_count - session.runs.length;
  return {
    runs,
    cost_usd: runs > 0 ? rest('cost_usd') : 0,
    unpriced_calls: rest('unpriced_calls'),
    calls_without_usage: rest('calls_without_usage'),
  };
}

interface EntryProps {
  readonly run: Run;
  readonly before?: Run;
  readonly session: SessionDetail;
  /** Its cost, rounded together with the others'. */
  readonly dollars: string;
}

function Entry({ run, before, session, dollars }: EntryProps) {
  const slept = before ? run.time - endOf(before) : 0;
  const answered = session.waits.find((wait) => wait.answered_in_run === run.id);
  return (
    <div>
      {slept >= MINUTE && (
        <p class="entry-sleep">
          Slept for {period(slept)}
          {answered && `, and was woken by ${awaited({ for: answered.waits_for ?? '', tool: answered.tool })}`}
        </p>
      )}
      <div class={`entry ${marksOf(run)[0]?.tone}`}>
        <span class="entry-time soft" title={exactTime(run.time)}>
          {dayAndClock(run.time)}
        </span>
        <a class="row-link" href={runPath(run.id)}>
          <Sentence text={sentenceOf(run)} />
        </a>
        <span class="entry-end soft">
          <RunBadges run={run} />
          <span>{lengthOf(run)}</span>
          <span>{cost(run, () => dollars)}</span>
        </span>
      </div>
    </div>
  );
}

function Session({ session }: { session: SessionDetail }) {
  const now = useNow();
  const { runs, waiting, user_id: user } = session;
  const earlier = earlierIn(session);
  const costs = dollarsThatAddUp([earlier, ...runs].map(({ cost_usd }) => cost_usd));
  const partial = runs.filter(({ outcome }) => outcome === 'partial').length;

  return (
    <>
      <Heading
        title={session.agent ?? session.service}
        under={SESSIONS}
        badges={waiting && <Badge tone="busy">Waiting</Badge>}
      >
        <a class="button" href={withQuery('/runs', { session: session.id })}>
          Filter its runs
        </a>
      </Heading>
      <p class="story">{storyOf(session, now)}</p>
      <Facts
        look="figures"
        facts={[
          ['Began', dayAndClock(session.time)],
          ['Runs', whole(session.run_count) + (partial > 0 ? `, ${whole(partial)} known only in part` : '')],
          ['Awake', duration(session.active_ms)],
          ['Asleep', duration(session.dormant_ms + (waiting ? Math.max(0, now - session.last_active) : 0))],
          ['Tokens', tokens(session)],
          ['Cost so far', cost(session, () => costs.total)],
          ['User', user && <a href={withQuery('/runs', { user })}>{user}</a>],
          ['Session id', <Id key="id" id={session.id} />],
        ]}
      />
      <Panel title="Timeline">
        <Timeline session={session} now={now} />
        <Path path={session.path} />
      </Panel>
      <Panel title="Runs" aside="Oldest first">
        {earlier.runs > 0 && (
          <p class="panel-body row">
            <a href={withQuery('/runs', { session: session.id, until: Math.ceil(runs[0]?.time ?? 0) })}>
              {count(earlier.runs, 'earlier run')}, from {dayAndClock(session.time)}
            </a>
            <span class="end soft">{cost(earlier, () => costs.parts[0] ?? '')}</span>
          </p>
        )}
        <LongList rows={runs} rowHeight={ENTRY_HEIGHT}>
          {(run, index) => (
            <Entry
              key={run.id}
              run={run}
              before={runs[index - 1]}
              session={session}
              dollars={costs.parts[index + 1] ?? ''}
            />
          )}
        </LongList>
        {waiting && (
          <p class="still-going">
            <Icon name="pending" />
            <span>
              Waiting for {awaited(waiting)} since {dayAndClock(waiting.since)}
            </span>
          </p>
        )}
      </Panel>
    </>
  );
}

export function SessionView({ id }: { id: string }) {
  const answer = useAnswer<SessionDetail>(`/api/sessions/${encode(id)}`, RECHECK_MS);
  useStream({ session: id }, answer.refresh);
  const missing = (
    <>
      <Heading title="No such session" under={SESSIONS} />
      <Empty title="The record has no session with this id">
        <p>
          <code>{id}</code> has not arrived yet, was erased, or has expired.
        </p>
      </Empty>
    </>
  );
  return (
    <Loaded answer={answer} missing={missing}>
      {(session) => <Session session={session} />}
    </Loaded>
  );
}
