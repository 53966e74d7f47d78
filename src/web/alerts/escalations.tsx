// What agents have handed to people, and who has dealt with it.
import type { Run } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import type { Escalation } from '../../alerts/alert.js';
import { currentQuery, encode, runPath, withQuery } from '../address.js';
import { currentFilter } from '../data/filter.js';
import { useAnswer } from '../data/use-answer.js';
import { Badge } from '../parts/badge.js';
import { Pager, Search, Segments } from '../parts/filters.js';
import { Ago, Heading } from '../parts/layout.js';
import { Sentence, sentenceOf } from '../parts/sentence.js';
import { Empty, Loaded } from '../parts/states.js';
import { RunFilters } from '../runs/run-filters.js';
import { ALERTS_EVERY_MS } from './alert-list.js';
import { SignedOff, SignOffButton } from './sign-off.js';

interface EscalationPage {
  readonly escalations: readonly Escalation[];
  readonly next: string | null;
}

const subjectOf = ({ agent, service, escalation_reasons: reasons }: Run): string =>
  `${agent ?? service} escalated (${reasons.map(toWords).join(', ')})`;

function Row({ run, isLink, onChange }: { run: Escalation; isLink: boolean; onChange: () => void }) {
  return (
    <li>
      <Badge tone={run.closed ? 'good' : 'warn'}>{run.closed ? 'Closed' : 'Open'}</Badge>
      <div class="alert-text">
        {isLink ? (
          <>
            <a class="row-link" href={runPath(run.id)}>
              <Sentence text={sentenceOf(run)} />
            </a>
            <span class="name soft small">
              <bdi>{run.agent ?? 'No agent'}</bdi> · <bdi>{run.service}</bdi>
              {run.user_id && <bdi> · {run.user_id}</bdi>} · <Ago time={run.time} />
            </span>
          </>
        ) : (
          <span class="name">Handed to a person</span>
        )}
        {run.closed && <SignedOff done="Closed" by={run.closed} />}
      </div>
      {!run.closed && (
        <SignOffButton
          verb="Close escalation"
          subject={subjectOf(run)}
          path={`/api/escalations/${encode(run.id)}/close`}
          onDone={onChange}
        />
      )}
    </li>
  );
}

export function RunEscalation({ run }: { run: Run }) {
  const path = run.escalations > 0 ? withQuery('/api/escalations', { search: run.id }) : undefined;
  const { value, refresh } = useAnswer<EscalationPage>(path, ALERTS_EVERY_MS);
  const escalation = value?.escalations.find(({ id }) => id === run.id);
  if (!escalation) return null;
  return (
    <ul class="panel alerts" aria-label="Escalation">
      <Row run={escalation} isLink={false} onChange={refresh} />
    </ul>
  );
}

export function EscalationsView() {
  const { status, cursor } = currentQuery();
  const path = withQuery('/api/escalations', { ...currentFilter(), status, cursor });
  const answer = useAnswer<EscalationPage>(path, ALERTS_EVERY_MS);
  return (
    <>
      <Heading title="Escalations">
        <Segments
          name="status"
          label="Which escalations"
          options={[
            ['', 'All'],
            ['open', 'Open'],
            ['closed', 'Closed'],
          ]}
        />
      </Heading>
      <RunFilters by={['service', 'agent']}>
        <Search label="Invocation, trace, session or user id" />
      </RunFilters>
      <Loaded answer={answer}>
        {({ escalations, next }) => (
          <>
            <div class="panel">
              {escalations.length > 0 ? (
                <ul class="alerts">
                  {escalations.map((run) => (
                    <Row key={run.id} run={run} isLink onChange={answer.refresh} />
                  ))}
                </ul>
              ) : (
                <Empty
                  title={
                    next ? 'None among the newest' : path.includes('?') ? 'No escalation matches' : 'No escalations yet'
                  }
                >
                  <p>When an agent hands a run to a person, it stays open here until someone closes it.</p>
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
