import type { Session } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import { changed, currentQuery, type Query, sessionPath, withQuery } from '../address.js';
import { currentFilter, isFiltered } from '../data/filter.js';
import { useAnswer } from '../data/use-answer.js';
import { capitalised, cost, duration, SECOND, whole } from '../format.js';
import { Badge } from '../parts/badge.js';
import { NameChoice, Pager, Search, Segments } from '../parts/filters.js';
import { Ago, Heading, Panel } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { type Column, Table } from '../parts/table.js';
import { RunFilters } from '../runs/run-filters.js';
import { awaited } from './waiting.js';
import { WaitingSince } from './waiting-since.js';

const COLUMNS: readonly Column<Session>[] = [
  {
    name: 'Session',
    look: 'main',
    cell: ({ id, agent, service, user_id, current_step }) => (
      <>
        <a class="row-link name" href={sessionPath(id)}>
          <bdi>{agent ?? service}</bdi>
          {current_step && <span class="soft"> · {capitalised(toWords(current_step))}</span>}
        </a>
        <span class="name soft small">
          {user_id && <bdi>{user_id} · </bdi>}
          <bdi>{id}</bdi>
        </span>
      </>
    ),
  },
  {
    name: 'Waiting for',
    cell: ({ waiting }) =>
      waiting && (
        <Badge tone="busy">
          <span class="name">{capitalised(awaited(waiting))}</span>
        </Badge>
      ),
  },
  { name: 'Waiting since', look: 'number', cell: ({ waiting }) => waiting && <WaitingSince since={waiting.since} /> },
  { name: 'Runs', look: 'number extra', cell: ({ run_count }) => whole(run_count) },
  { name: 'Length', look: 'number extra', cell: ({ time, last_active }) => duration(last_active - time) },
  { name: 'Cost', look: 'number', cell: (session) => cost(session) },
  { name: 'Last active', look: 'number soft', cell: ({ last_active }) => <Ago time={last_active} /> },
];

interface SessionPage {
  readonly sessions: readonly Session[];
  readonly next: string | null;
}

const EVERY_MS = 2 * SECOND;
const STEPS_EVERY_MS = 10 * SECOND;
const SHOWN_WAITING = 5;

const SessionTable = ({ sessions }: SessionPage) => (
  <Table rows={sessions} columns={COLUMNS} keyOf={({ id }) => id} stacks />
);

const LONGEST_FIRST = { sort: 'waiting_since' };

/** A session that has slept for a week lies far down the list, and is the one that people look for. */
function WaitingLongest({ filter }: { filter: Query }) {
  const path = withQuery('/api/sessions', { ...filter, ...LONGEST_FIRST, limit: SHOWN_WAITING });
  const page = useAnswer<SessionPage>(path, EVERY_MS).value;
  if (!page?.sessions.length) return null;
  return (
    <Panel title="Waiting longest" aside={page.next && <a href={changed({ waiting: 'true' })}>All that wait</a>}>
      <SessionTable {...page} />
    </Panel>
  );
}

function StepChoice() {
  const { service } = currentQuery();
  const steps =
    useAnswer<{ steps: { service: string; step: string }[] }>('/api/steps', STEPS_EVERY_MS).value?.steps ?? [];
  return (
    <NameChoice
      name="step"
      names={steps.filter((one) => !service || one.service === service).map(({ step }) => step)}
    />
  );
}

export function SessionsView() {
  const { waiting, step, cursor } = currentQuery();
  const filter = currentFilter();
  const isWaiting = waiting === 'true';
  const path = withQuery('/api/sessions', { ...filter, waiting, ...(isWaiting && { ...LONGEST_FIRST, step }), cursor });
  const answer = useAnswer<SessionPage>(path, EVERY_MS);
  const isNarrowed = isFiltered({ ...filter, step: isWaiting ? step : undefined });
  return (
    <>
      <Heading title="Sessions">
        <Segments
          name="waiting"
          label="Which sessions"
          options={[
            ['', 'All'],
            ['true', 'Waiting'],
          ]}
        />
      </Heading>
      <RunFilters by={['service', 'agent']}>
        <Search label="Session, user, invocation or trace id" />
        {isWaiting && <StepChoice />}
      </RunFilters>
      <Loaded answer={answer}>
        {({ sessions, next }) => (
          <>
            {next !== null && !waiting && !cursor && <WaitingLongest filter={filter} />}
            <div class="panel">
              {sessions.length > 0 && <SessionTable sessions={sessions} next={next} />}
              {sessions.length === 0 && (isNarrowed || waiting) && (
                <Empty title={isNarrowed ? 'No session matches' : 'No session is waiting'}>
                  <a href="/sessions">Show all sessions</a>
                </Empty>
              )}
              {sessions.length === 0 && !isNarrowed && !waiting && (
                <Empty title="No sessions yet">
                  <p>
                    Runs that share a <code>gen_ai.conversation.id</code> or <code>session.id</code> form a session,
                    however many weeks lie between them.
                  </p>
                </Empty>
              )}
            </div>
            <Pager next={next} isByTime={!isWaiting} />
          </>
        )}
      </Loaded>
    </>
  );
}
