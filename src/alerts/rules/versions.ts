// Finds a new version of a service that is clearly worse than the one before. A small table counts each version's runs,
// so that the ledger is asked only when there is something new to compare.
import { UNKNOWN } from '../../actions/action.js';
import type { RunChange } from '../../actions/change.js';
import { append } from '../../actions/multimap.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import type { ScoreSettings } from '../../config/scores.js';
import type { Change } from '../../insights/answers.js';
import { describeChange } from '../../insights/compare/wording.js';
import { traceIdOf } from '../../ledger/columns.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Sql } from '../../ledger/sql.js';
import type { Finding } from '../alert.js';
import { finding, printable, sentence } from './findings.js';

type Settings = BuiltinSettings['WorseVersion'];

/** A version with fewer runs is neither judged nor compared with. */
const MIN_RUNS = 20;
/** Each look may be wrong by chance, so the next waits until the evidence has grown by this factor. */
const GROWTH = 1.5;
/** The chance of a false alert in one look. Thirty looks, which reach millions of runs, share one in twenty. */
const RISK = 0.05 / 30;
/** Of each service and environment, and of all that wait to be stored. */
const [MAX_VERSIONS, MAX_WAITING] = [20, 1000];

export const VERSIONS_TABLE = `CREATE TABLE IF NOT EXISTS versions (
  service TEXT NOT NULL, environment TEXT NOT NULL, version TEXT NOT NULL, runs BIGINT NOT NULL, first_run_at BIGINT NOT NULL,
  first_seen_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, compared_evidence BIGINT NOT NULL DEFAULT 0,
  is_reported BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (service, environment, version))`;
const COLUMNS = ['service', 'environment', 'version', 'runs', 'first_run_at', 'first_seen_at', 'seen_at'] as const;
const ADD = `ON CONFLICT (service, environment, version) DO UPDATE SET runs = versions.runs + excluded.runs, seen_at = excluded.seen_at,
  first_run_at = CASE WHEN excluded.first_run_at < versions.first_run_at THEN excluded.first_run_at ELSE versions.first_run_at END`;
const THE_VERSION = 'service = ? AND environment = ? AND version = ?';
const NOTE_LOOK = `UPDATE versions SET compared_evidence = ? WHERE ${THE_VERSION}`;

interface Count {
  readonly service: string;
  readonly environment: string;
  readonly version: string;
  runs: number;
  first_run_at: number;
  readonly first_seen_at: number;
  readonly seen_at: number;
}

interface Version extends Count {
  /** The `evidenceOf` its last look. */
  readonly compared_evidence: number;
  readonly is_reported: number;
}

const keyOf = ({ service, environment, version }: Count): string[] => [service, environment, version];

/** The variance of a difference falls in step with this. */
const evidenceOf = (newer: Count, older: Count): number =>
  Math.floor((newer.runs * older.runs) / (newer.runs + older.runs));

export async function expireVersions(sql: Sql, before: number): Promise<void> {
  await sql.lock(['versions:']);
  await sql.run('DELETE FROM versions WHERE seen_at < ?', [before]);
}

/** Stores the counts, and gives the pairs of a newest version and the one before it that are due for a look. */
async function claimDue(sql: Sql, counts: readonly Count[]): Promise<[newer: Version, older: Version][]> {
  await sql.lock(['versions:']);
  await sql.insert(
    'versions',
    COLUMNS,
    counts.map((count) => COLUMNS.map((column) => count[column])),
    ADD,
  );
  const rows = await sql.all<Version>(
    'SELECT * FROM versions WHERE service IN (?) ORDER BY first_run_at DESC, first_seen_at DESC, version DESC',
    [counts.map(({ service }) => service)],
  );
  const histories = new Map<string, Version[]>();
  for (const row of rows) append(histories, `${row.service}\0${row.environment}`, row);
  const due: [Version, Version][] = [];
  for (const history of histories.values()) {
    for (const old of history.splice(MAX_VERSIONS))
      await sql.run(`DELETE FROM versions WHERE ${THE_VERSION}`, keyOf(old));
    const [newer, older] = history.filter(({ runs }) => runs >= MIN_RUNS);
    if (!newer || !older || newer.is_reported || evidenceOf(newer, older) < GROWTH * newer.compared_evidence) continue;
    await sql.run(NOTE_LOOK, [evidenceOf(newer, older), ...keyOf(newer)]);
    due.push([newer, older]);
  }
  return due;
}

const isAlarming = ({ measure, verdict, a = 0, b = 0 }: Change, { ignore, min_change }: Settings): boolean =>
  verdict === 'worse' && !ignore.includes(measure) && Math.abs(b - a) >= min_change * Math.abs(a);

async function look(
  { ledger, scores }: VersionDependencies,
  settings: Settings,
  newer: Version,
  older: Version,
): Promise<Finding | undefined> {
  const { service, environment, version } = newer;
  const { compare } = await import('../../insights/compare/compare.js');
  const sides = { by: 'label.version', a: { value: older.version }, b: { value: version } };
  const { changes, b } = await compare(ledger, { ...sides, service, labels: { environment } }, scores, RISK);
  const worse = changes.find((change) => isAlarming(change, settings));
  if (!worse) return undefined;
  const where = environment === UNKNOWN ? '' : sentence` in ${environment}`;
  const what = describeChange({ ...worse, name: worse.name && printable(worse.name) });
  const summary = `${sentence`Version ${version} of ${service} is worse than ${older.version}`}${where}: ${what}.`;
  const labels = { ...settings.labels, version: printable(version), previous_version: printable(older.version) };
  // The examples are of the first change.
  const [run_id] = worse === changes[0] ? b.examples : [];
  const origin = { service, run_id, trace_id: run_id && traceIdOf(run_id) };
  return finding('WorseVersion', { ...settings, labels }, summary, { ...origin, key: JSON.stringify(keyOf(newer)) });
}

export interface VersionDependencies {
  readonly ledger: Pick<Ledger, 'database' | 'read'>;
  readonly settings: () => Settings;
  readonly scores: ScoreSettings;
  /** Runs the work in a transaction, and raises what it gives. */
  readonly raiseIn: (work: (sql: Sql) => Promise<readonly Finding[]>) => Promise<void>;
  readonly now: () => number;
}

export interface VersionWatch {
  notice(changes: readonly RunChange[]): void;
  /** Stores what was noticed, and makes the comparisons that are due. */
  check(): Promise<void>;
}

export function watchVersions(dependencies: VersionDependencies): VersionWatch {
  const { ledger, settings, raiseIn, now } = dependencies;
  const waiting = new Map<string, Count>();
  let last: Count | undefined;

  function countOf(service: string, environment: string, version: string): Count | undefined {
    // The runs of one request mostly have one sender.
    if (last?.version === version && last.service === service && last.environment === environment) return last;
    const key = `${service}\0${environment}\0${version}`;
    if (!waiting.has(key) && waiting.size < MAX_WAITING) {
      const first_run_at = Number.MAX_SAFE_INTEGER;
      waiting.set(key, { service, environment, version, runs: 0, first_run_at, first_seen_at: now(), seen_at: now() });
    }
    last = waiting.get(key);
    return last;
  }

  return {
    notice(changes) {
      if (!settings().enabled) return;
      for (const { run } of changes) {
        const version = run.labels?.version;
        // A score that comes later changes a run again, and is further evidence too.
        if (version === undefined || run.in_progress) continue;
        const count = countOf(run.service, run.labels?.environment ?? UNKNOWN, version);
        if (!count) continue;
        count.runs++;
        count.first_run_at = Math.min(count.first_run_at, Math.floor(run.time));
      }
    },

    async check() {
      const counts = [...waiting.values()];
      waiting.clear();
      last = undefined;
      if (counts.length === 0) return;
      for (const [newer, older] of await ledger.database.transaction((sql) => claimDue(sql, counts))) {
        const found = await look(dependencies, settings(), newer, older).catch(async (error: unknown) => {
          await ledger.database.run(NOTE_LOOK, [newer.compared_evidence, ...keyOf(newer)]);
          throw error;
        });
        if (!found) continue;
        await raiseIn(async (sql) => {
          await sql.run(`UPDATE versions SET is_reported = 1 WHERE ${THE_VERSION}`, keyOf(newer));
          return [found];
        });
      }
    },
  };
}
