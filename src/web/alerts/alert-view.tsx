// One alert. A group of stalled sessions lists those that still are.
import type { WaitingSession } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import type { AlertDetail } from '../../alerts/alert.js';
import { encode, sessionPath } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { capitalised, count, dayAndClock, SECOND, whole } from '../format.js';
import { Facts, Heading, Panel } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { type Column, Table } from '../parts/table.js';
import { awaited } from '../sessions/waiting.js';
import { WaitingSince } from '../sessions/waiting-since.js';
import { Acknowledge, AlertBadge, originPath } from './alert-list.js';
import { SignedOff } from './sign-off.js';

const ALERTS = { name: 'Alerts', href: '/alerts' };
const EVERY_MS = 3 * SECOND;

const COLUMNS: readonly Column<WaitingSession>[] = [
  {
    name: 'Session',
    look: 'main',
    cell: ({ session_id, agent, service, step }) => (
      <>
        <a class="row-link name" href={sessionPath(session_id)}>
          {session_id}
        </a>
        <span class="name soft small">
          <bdi>{agent ?? service}</bdi>
          {step && <bdi> · {capitalised(toWords(step))}</bdi>}
        </span>
      </>
    ),
  },
  { name: 'Waiting for', cell: (waiting) => <span class="name">{capitalised(awaited(waiting))}</span> },
  { name: 'Waiting since', look: 'number', cell: ({ since }) => <WaitingSince since={since} /> },
];

function Stalled({ count: all, sessions }: NonNullable<AlertDetail['stalled']>) {
  return (
    <Panel title="Still stalled" aside={all > 0 && `${count(all, 'session')}, the longest first`}>
      {all === 0 ? (
        <p class="panel-body soft">None of its sessions is stalled any more.</p>
      ) : (
        <Table rows={sessions} columns={COLUMNS} keyOf={({ session_id }) => session_id} stacks />
      )}
      {all > sessions.length && <p class="table-note">{whole(all - sessions.length)} more have waited less long.</p>}
    </Panel>
  );
}

export function AlertView({ id }: { id: string }) {
  const answer = useAnswer<AlertDetail>(`/api/alerts/${encode(id)}`, EVERY_MS);
  const missing = (
    <>
      <Heading title="No such alert" under={ALERTS} />
      <Empty title="The record has no alert with this id" />
    </>
  );
  return (
    <Loaded answer={answer} missing={missing}>
      {(alert) => (
        <>
          <Heading title={alert.name} under={ALERTS} badges={<AlertBadge alert={alert} />}>
            {!alert.stalled && originPath(alert) !== '/' && (
              <a class="button" href={originPath(alert)}>
                First occurrence
              </a>
            )}
            <Acknowledge alert={alert} onDone={answer.refresh} />
          </Heading>
          <p class="story">{alert.summary}</p>
          <Facts
            look="figures"
            facts={[
              ['Raised', dayAndClock(alert.time)],
              ['Resolved', alert.status === 'resolved' && dayAndClock(alert.ends_at ?? alert.time)],
              ['Occurrences', whole(alert.count)],
              ['Service', alert.service],
              ['Agent', alert.agent],
            ]}
          />
          {alert.acknowledged && <SignedOff done="Acknowledged" by={alert.acknowledged} />}
          {alert.stalled && <Stalled {...alert.stalled} />}
        </>
      )}
    </Loaded>
  );
}
