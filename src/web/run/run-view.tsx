import type { FunctionComponent } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import { isGoing, type RunDetail } from '../../actions/action.js';
import { describeRun } from '../../actions/sentence.js';
import type { RunAnswer } from '../../api/answers.js';
import { currentQuery, encode, sessionPath, withQuery } from '../address.js';
import { RunEscalation } from '../alerts/escalations.js';
import { RunAlerts } from '../alerts/run-alerts.js';
import { useJaegerLink, useStatus } from '../data/status.js';
import { useAnswer } from '../data/use-answer.js';
import { useStream } from '../data/use-stream.js';
import { cost, dayAndClock, exactTime, period, sum, tokens, whole } from '../format.js';
import { lengthOf, RunBadges } from '../parts/badge.js';
import { Icon } from '../parts/icon.js';
import { Facts, Heading } from '../parts/layout.js';
import { Sentence } from '../parts/sentence.js';
import { Empty, Loaded } from '../parts/states.js';
import { RunScores } from '../scores/scores.js';
import { AbsenceNote, absenceIn } from './absence.js';
import { Cards } from './cards.js';
import { Events } from './events.js';
import { Graph } from './graph.js';
import { LateResults } from './late-results.js';
import { Request } from './request.js';
import { Response } from './response.js';
import { awaitsSampling, describeSampling, LinksToJaeger } from './sampling.js';

/** The stream tells of new actions. This catches the rest: revisions, expiry, erasure. */
const RECHECK_MS = 60_000;
/** A run's end need not be an action, so the stream may not tell of it. */
const WHILE_GOING_MS = 2000;
const RUNS = { name: 'Runs', href: '/runs' };

const TABS: readonly { name: string; tab?: string; View: FunctionComponent<{ run: RunDetail }> }[] = [
  { name: 'Actions', View: Cards },
  { name: 'Events', tab: 'events', View: Events },
  { name: 'Request', tab: 'request', View: Request },
  { name: 'Response', tab: 'response', View: Response },
  { name: 'Graph', tab: 'graph', View: Graph },
];

function Run({ run }: { run: RunAnswer }) {
  const sentence = useMemo(() => describeRun(run.actions, run), [run]);
  const absence = useMemo(() => absenceIn(run.actions), [run]);
  const jaeger = useJaegerLink(run.trace_id);
  const current = TABS.find(({ tab }) => tab === currentQuery().tab);
  const { View = Cards, name: shown = 'Actions' } = current ?? {};
  return (
    <>
      <Heading title={run.agent ?? run.service} under={RUNS} badges={<RunBadges run={run} />}>
        <a class="button" href={withQuery('/runs', { like: run.id })}>
          Runs like this
        </a>
        {run.session_id && (
          <a class="button" href={sessionPath(run.session_id)}>
            Whole session
          </a>
        )}
        {jaeger && (
          <a class="button" href={jaeger} target="_blank" rel="noreferrer">
            Open in Jaeger <Icon name="outside" />
          </a>
        )}
      </Heading>
      <p class="story">
        <Sentence text={sentence} />
      </p>
      <Facts
        look="figures"
        facts={[
          [
            'Started',
            <span key="time" title={exactTime(run.time)}>
              {dayAndClock(run.time)}
            </span>,
          ],
          [run.in_progress ? 'So far' : 'Took', lengthOf(run)],
          ['Tool calls', whole(sum(Object.values(run.tool_calls)))],
          ['Model calls', whole(run.model_calls)],
          ['Tokens', tokens(run)],
          ['Cost', cost(run)],
          ['Service', run.service],
          ['Sampling', describeSampling(run)],
          ['User', run.user_id && <a href={withQuery('/runs', { user: run.user_id })}>{run.user_id}</a>],
          ...Object.entries(run.labels ?? {}),
        ]}
      />
      <RunScores run={run} />
      <RunAlerts run={run} />
      <RunEscalation run={run} />
      <LateResults run={run} />
      <nav class="tabs" aria-label="Views of this run">
        {TABS.map(({ name, tab }) => (
          <a key={name} href={withQuery(location.pathname, { tab })} aria-current={name === shown ? 'page' : undefined}>
            {name}
            {tab === undefined && <span class="soft extra"> {whole(run.actions.length)}</span>}
          </a>
        ))}
      </nav>
      {absence && View !== Events && View !== Graph && <AbsenceNote absence={absence} />}
      <View run={run} />
    </>
  );
}

function Missing({ id }: { id: string }) {
  const { retention } = useStatus();
  return (
    <>
      <Heading title="No such run" under={RUNS} />
      <Empty title="The record has no run with this id">
        <p>
          <code>{id}</code> may not have arrived yet, in which case it will appear here. Or it was erased, or is older
          than the {period(retention.actions_ms)} for which runs are kept.
        </p>
      </Empty>
    </>
  );
}

export function RunView({ id }: { id: string }) {
  const answer = useAnswer<RunAnswer>(`/api/runs/${encode(id)}`, RECHECK_MS);
  useStream({ search: answer.value?.trace_id ?? id }, answer.refresh);
  const isRunning = answer.value !== undefined && (isGoing(answer.value) || awaitsSampling(answer.value));
  useEffect(() => {
    if (!isRunning) return;
    const timer = setInterval(answer.refresh, WHILE_GOING_MS);
    return () => clearInterval(timer);
  }, [isRunning]);
  return (
    <Loaded answer={answer} missing={<Missing id={id} />}>
      {(run) => (
        <LinksToJaeger run={run}>
          <Run run={run} />
        </LinksToJaeger>
      )}
    </Loaded>
  );
}
