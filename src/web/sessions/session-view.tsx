import type { Run, SessionDetail } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import { encode, runPath, withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { useNow } from '../data/use-now.js';
import { useStream } from '../data/use-stream.js';
import {
  capitalised,
  compact,
  cost,
  count,
  dayAndClock,
  duration,
  exactTime,
  MINUTE,
  period,
  SECOND,
  whole,
} from '../format.js';
import { Badge, marksOf, RunBadges } from '../parts/badge.js';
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

function Entry({ run, before, session }: { run: Run; before?: Run; session: SessionDetail }) {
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
          <span>{duration(run.duration_ms)}</span>
          <span>{cost(run)}</span>
        </span>
      </div>
    </div>
  );
}

function Session({ session }: { session: SessionDetail }) {
  const now = useNow();
  const { runs, waiting, path, user_id: user } = session;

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
          ['Runs', whole(session.run_count)],
          ['Awake', duration(session.active_ms)],
          ['Asleep', duration(session.dormant_ms + (waiting ? Math.max(0, now - session.last_active) : 0))],
          ['Tokens', compact(session.input_tokens + session.output_tokens)],
          ['Cost so far', cost(session)],
          ['User', user && <a href={withQuery('/runs', { user })}>{user}</a>],
          ['Session id', <Id key="id" id={session.id} />],
        ]}
      />
      <Panel title="Timeline">
        <Timeline session={session} now={now} />
        {path.length > 0 && (
          <ol class="path" aria-label="Steps">
            {path.length > SHOWN_STEPS && <li class="soft">{count(path.length - SHOWN_STEPS, 'earlier step')}</li>}
            {path.slice(-SHOWN_STEPS).map(({ step, time, run_id }, index, shown) => (
              <li key={`${time} ${step}`}>
                <a
                  href={runPath(run_id)}
                  title={exactTime(time)}
                  aria-current={index === shown.length - 1 ? 'step' : undefined}
                >
                  <span class="cut">{capitalised(toWords(step))}</span>
                </a>
              </li>
            ))}
          </ol>
        )}
      </Panel>
      <Panel
        title="Runs"
        aside={runs.length < session.run_count ? `The newest ${whole(runs.length)}, oldest first` : 'Oldest first'}
      >
        <LongList rows={runs} rowHeight={ENTRY_HEIGHT}>
          {(run, index) => <Entry key={run.id} run={run} before={runs[index - 1]} session={session} />}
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
