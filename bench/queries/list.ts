// The queries that are timed, with the p95 that each should stay under.
import type { Run } from '../../src/actions/action.js';
import { tenantOf, VERSIONS } from '../traffic/runs.js';

const LOOKUP_GOAL_MS = 50;
/** For a query that may have to read all that is stored. */
export const SCAN_GOAL_MS = 250;

/** What a query is about. Each sample has another run, so that no answer is warm. */
export interface Sample {
  run: Run;
  /** A day before the newest stored span, in milliseconds since 1970. */
  dayAgo: number;
}

export interface Query {
  name: string;
  goalMs: number;
  path(sample: Sample): string;
  /** A text that the answer must hold, so that an empty answer cannot pass for a quick one. */
  holds?: string;
}

const queryWith =
  (goalMs: number) =>
  (name: string, path: string | Query['path'], holds?: string): Query => ({
    name,
    goalMs,
    path: typeof path === 'string' ? () => path : path,
    holds,
  });
export const lookup = queryWith(LOOKUP_GOAL_MS);
const scan = queryWith(SCAN_GOAL_MS);

const A_RUN = '"trace_id"';
const A_TOOL = '"tool_calls":{"';
const A_VERDICT = '"interval"';
const A_PATTERN = '"path"';

export const QUERIES: Query[] = [
  lookup('Run list', '/api/runs', A_RUN),
  lookup('One run', ({ run }) => `/api/runs/${run.id}`, A_RUN),
  lookup('Session list', '/api/sessions', '-agents"'),
  lookup('One session', ({ run }) => `/api/sessions/${run.session_id}`, A_RUN),
  lookup("A day's summary", ({ dayAgo }) => `/api/summary?since=${dayAgo}`, A_TOOL),
  scan("A day's report", ({ dayAgo }) => `/api/report?since=${dayAgo}`, '_triage"'),
  scan('A day by the hour and agent', ({ dayAgo }) => `/api/series?since=${dayAgo}&step=1h&by=agent`, '_triage"'),
  scan(
    'Run list of one agent and tool',
    ({ run }) => `/api/runs?agent=${run.agent}&tool=${Object.keys(run.tool_calls)[0]}`,
    A_RUN,
  ),
  scan('Run list of one user', ({ run }) => `/api/runs?user=${run.user_id}`, A_RUN),
  scan('Run list of one outcome', '/api/runs?outcome=error', A_RUN),
  scan('Run list of one tenant', ({ run }) => `/api/runs?label.tenant=${tenantOf(run.user_id)}`, A_RUN),
  scan('Run list of a tool that no run has', '/api/runs?tool=none'),
  scan('Run list of a tenant that no run has', '/api/runs?label.tenant=none'),
  scan('Runs by cost', '/api/runs?sort=cost_usd', A_RUN),
  scan('Summary of one outcome', '/api/summary?outcome=error', A_TOOL),
  scan('Summary of one tenant', ({ run }) => `/api/summary?label.tenant=${tenantOf(run.user_id)}`, A_TOOL),
  scan('Summary of a tool that no run has', '/api/summary?tool=none'),
  scan('Breakdown by tenant', '/api/breakdown?by=label.tenant', '"tenant-'),
  scan('Breakdown by version and environment', '/api/breakdown?by=label.version,label.environment', '"staging"'),
  scan('Breakdown by user', '/api/breakdown?by=user', '"user-'),
  scan('Breakdown by session', '/api/breakdown?by=session', '"session"'),
  scan('Breakdown by model', '/api/breakdown?by=model', 'gpt-4o-mini'),
  scan('Breakdown by tool', '/api/breakdown?by=tool', '"tool"'),
  scan('Breakdown by agent and tool', '/api/breakdown?by=agent,tool', '"tool"'),
  scan('Comparison of two versions', `/api/compare?by=label.version&a=${VERSIONS[0]}&b=${VERSIONS[1]}`, A_VERDICT),
  scan(
    'Comparison of a day with those before',
    ({ dayAgo }) => `/api/compare?by=time&a=..${dayAgo}&b=${dayAgo}..`,
    A_VERDICT,
  ),
  scan('Comparison of two models', '/api/compare?by=model&a=gpt-4o-mini&b=claude-sonnet-4-5', '"worse"'),
  scan('Patterns', '/api/patterns', A_PATTERN),
  scan('Patterns of failures', '/api/patterns?outcome=error', A_PATTERN),
  scan("A day's new patterns", ({ dayAgo }) => `/api/patterns?new=true&since=${dayAgo}`, A_PATTERN),
  scan('Runs like one run', ({ run }) => `/api/runs?like=${run.id}`, A_RUN),
];
