import type { Session } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import { currentQuery, sessionPath, withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { capitalised, cost, duration, SECOND, whole } from '../format.js';
import { Badge } from '../parts/badge.js';
import { Pager, Search, Segments } from '../parts/filters.js';
import { Ago, Heading, Panel } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { type Column, Table } from '../parts/table.js';
import { awaited } from './waiting.js';

const COLUMNS: readonly Column<Session>[] = [
  {
    name: 'Session',
    look: 'main',
    cell: ({ id, agent, service, user_id, current_step }) => (
      <>
        <a class="row-link" href={sessionPath(id)}>
          <bdi>{agent ?? service}</bdi>
          {current_step && <span class="soft"> · {capitalised(toWords(current_step))}</span>}
        </a>
        <span class="cut soft small">
          {user_id && <bdi>{user_id} · </bdi>}
          <bdi>{id}</bdi>
        </span>
      </>
    ),
  },
  {
    name: 'Waiting for',
    cell: ({ waiting }) => waiting && <Badge tone="busy">{capitalised(awaited(waiting))}</Badge>,
  },
  { name: 'Runs', look: 'number extra', cell: ({ run_count }) => whole(run_count) },
  { name: 'Length', look: 'number', cell: ({ time, last_active }) => duration(last_active - time) },
  { name: 'Cost', look: 'number', cell: cost },
  { name: 'Last active', look: 'number soft', cell: ({ last_active }) => <Ago time={last_active} /> },
];

interface SessionPage {
  readonly sessions: readonly Session[];
  readonly next: string | null;
}

const EVERY_MS = 2 * SECOND;
const SHOWN_WAITING = 5;

const SessionTable = ({ sessions }: SessionPage) => (
  <Table rows={sessions} columns={COLUMNS} keyOf={({ id }) => id} stacks />
);

/** A session that has slept for a week lies far down the list, and is the one that people look for. */
function WaitingNow() {
  const page = useAnswer<SessionPage>(
    withQuery('/api/sessions', { waiting: 'true', limit: SHOWN_WAITING }),
    EVERY_MS,
  ).value;
  if (!page?.sessions.length) return null;
  return (
    <Panel title="Waiting now" aside={page.next && <a href="/sessions?waiting=true">All that wait</a>}>
      <SessionTable {...page} />
    </Panel>
  );
}

export function SessionsView() {
  const { search, waiting, cursor } = currentQuery();
  const path = withQuery('/api/sessions', { search: search?.trim(), waiting, cursor });
  const answer = useAnswer<SessionPage>(path, EVERY_MS);
  return (
    <>
      <Heading title="Sessions" />
      <div class="controls filters">
        <Search label="Session, user, invocation or trace id" />
        <Segments
          name="waiting"
          label="Which sessions"
          options={[
            ['', 'All'],
            ['true', 'Waiting'],
          ]}
        />
      </div>
      <Loaded answer={answer}>
        {({ sessions, next }) => (
          <>
            {next !== null && !path.includes('?') && <WaitingNow />}
            <div class="panel">
              {sessions.length > 0 && <SessionTable sessions={sessions} next={next} />}
              {sessions.length === 0 && (search || waiting) && (
                <Empty title={search ? 'No session matches' : 'No session is waiting'}>
                  <a href="/sessions">Show all sessions</a>
                </Empty>
              )}
              {sessions.length === 0 && !search && !waiting && (
                <Empty title="No sessions yet">
                  <p>
                    Runs that share a <code>gen_ai.conversation.id</code> or <code>session.id</code> form a session,
                    however many weeks lie between them.
                  </p>
                </Empty>
              )}
            </div>
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}
