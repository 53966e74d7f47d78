// Each measure's sums, for each side and group of sessions.
import { SEPARATOR, SESSION_GROUPS } from '../../ledger/columns.js';
import { ask, type Clause, clause, sql } from '../../ledger/query/conditions.js';
import { ENTRIES, ENTRY, literal } from '../../ledger/query/score-filter.js';
import { groupBy, sum } from '../../ledger/query/summary.js';
import type { Reader } from '../../ledger/store.js';
import { type Change, MAX_MEASURED_NAMES } from '../answers.js';
import { AMOUNTS, COUNTED_TRAITS, ENDED_EARLY, RUN_MEASURES, TRAITS } from './measures.js';
import { type BySide, bySide, type OnSides, rowsOn } from './sides.js';
import { type Sums, sessionsIn } from './statistics.js';

/** Of a larger side, the tools are measured in about so many runs, since taking their lists apart is slow. */
const MAX_TOOL_RUNS = 20_000;
/** Where the sides' shares of runs without a figure are further apart, the rest are not alike enough for a verdict. */
const MAX_LACK_GAP = 0.05;
const KEYS = 'in_a, in_b, session_group';

export interface Sample extends Pick<Change, 'measure' | 'name' | 'label' | 'note'> {
  readonly sums: BySide<readonly Sums[]>;
  /** The part of `sums` that is of runs which did not end early. */
  readonly completed?: BySide<readonly Sums[]>;
  readonly isLogarithm?: true;
  readonly isBiased?: boolean;
  /** SQL for a run that has more of the measure than this, and for one that has less. */
  showing(value: number): { readonly more: Clause; readonly less: Clause };
}

interface Group extends OnSides {
  readonly session_group: number;
}

function inGroups<Row extends Group>(rows: readonly Row[], of: (row: Row) => number | null): BySide<number[]> {
  return bySide((side) => {
    const totals = new Array<number>(SESSION_GROUPS).fill(0);
    for (const row of rowsOn(side, rows)) (totals[row.session_group] as number) += of(row) ?? 0;
    return totals;
  });
}

const sumsOf = (amounts: BySide<number[]>, bases: BySide<number[]>): Sample['sums'] =>
  bySide((side) => bases[side].map((base, group) => ({ base, amount: amounts[side][group] as number })));

const either = (condition: Clause) => ({ more: condition, less: sql`NOT COALESCE(${condition}, FALSE)` });

export interface RunSamples {
  readonly runs: BySide<number>;
  /** About how many there are. */
  readonly sessions: BySide<number>;
  readonly leftOut: BySide<number>;
  readonly hasScores: boolean;
  readonly samples: readonly Sample[];
}

type RunGroup = Group &
  Readonly<
    Record<'is_compared' | 'ended_early' | 'runs' | 'scored', number> &
      Record<`${'amount' | 'base'}${number}`, number | null>
  >;

/** An expression costs as much as a sum, so the measures' conditions are tested on these few rows and not on every run. */
function byTraits(runs: Clause): Clause {
  const keys = [KEYS, 'is_compared', ...TRAITS].join();
  const hasAny = (count: string): string => `CAST(${count} > 0 AS INTEGER)`;
  // Whole numbers would be added up in 128 bits, which is slower.
  const sums = AMOUNTS.map((amount) => `SUM(CAST(${amount} AS FLOAT8)) AS ${amount}`).join();
  return sql`(SELECT ${keys}, ${COUNTED_TRAITS.map((count) => `${hasAny(count)} AS ${count}`).join()},
    COUNT(*) AS runs, COUNT(scores) AS scored, ${sums} FROM ${runs} GROUP BY ${keys}, ${COUNTED_TRAITS.map(hasAny).join()}) alike`;
}

export async function sampleRuns(reader: Reader, runs: Clause): Promise<RunSamples> {
  const columns = RUN_MEASURES.map(({ amount, base = 'runs', known }, index) => {
    const total = (value: string): string => `SUM(${known ? `CASE WHEN ${known} THEN ${value} END` : value})`;
    return `${total(amount)} AS amount${index}, ${total(base)} AS base${index}`;
  });
  const all = await ask<RunGroup>(
    reader,
    sql`SELECT ${KEYS}, is_compared, ${ENDED_EARLY} AS ended_early, SUM(runs) AS runs, SUM(scored) AS scored, ${columns.join()}
    FROM ${byTraits(runs)} GROUP BY ${KEYS}, is_compared, ended_early`,
  );
  const rows = all.filter(({ is_compared }) => is_compared === 1);
  const total = (some: readonly RunGroup[], column: keyof RunGroup) =>
    bySide((side) => sum(rowsOn(side, some), (row) => row[column] ?? 0));
  const counts = total(rows, 'runs');
  const completed = rows.filter(({ ended_early }) => ended_early === 0);
  const samples = RUN_MEASURES.map(
    ({ measure, amount, base = 'runs', known = 'TRUE', lack, isLogarithm }, index): Sample => {
      const lacking = bySide((side) => (lack ? counts[side] - total(rows, `base${index}`)[side] : 0));
      const beside = (operator: string, value: number): Clause =>
        clause(`${known} AND ${base} > 0 AND (${amount}) ${operator} ${base} * CAST(? AS FLOAT8)`, String(value));
      const sumsIn = (some: readonly RunGroup[]) =>
        sumsOf(
          inGroups(some, (row) => row[`amount${index}`] ?? 0),
          inGroups(some, (row) => row[`base${index}`] ?? 0),
        );
      return {
        measure,
        isLogarithm,
        sums: sumsIn(rows),
        completed: sumsIn(completed),
        note:
          lacking.a + lacking.b > 0
            ? `Leaves out ${lacking.a} and ${lacking.b} runs with a call of unknown ${lack}.`
            : undefined,
        isBiased: Math.abs(lacking.a / counts.a - lacking.b / counts.b) > MAX_LACK_GAP,
        showing: (value) => ({ more: beside('>', value), less: beside('<=', value) }),
      };
    },
  );
  return {
    runs: counts,
    sessions: bySide((side) =>
      sessionsIn(new Set(rowsOn(side, rows).map((row) => row.session_group)).size, counts[side]),
    ),
    leftOut: bySide((side) => total(all, 'runs')[side] - counts[side]),
    hasScores: rows.some(({ in_a, in_b, scored }) => in_a + in_b > 0 && scored > 0),
    samples,
  };
}

/** A run's `tools` begin with an empty name. Given one call, that name counts the runs. */
const TOOL_ENTRIES = `unnest(string_to_array(COALESCE(tools, ${literal(SEPARATOR)}), ${literal(SEPARATOR)})) AS name,
  unnest(string_to_array('1' || COALESCE(',' || calls_by_tool, ''), ',')) AS calls,
  unnest(string_to_array('0,' || errors_by_tool, ',')) AS errors`;

type ToolGroup = Group & { readonly name: string; readonly calls: number | null; readonly errors: number | null };

export async function sampleTools(reader: Reader, runs: Clause, counts: BySide<number>): Promise<Sample[]> {
  const shares = bySide((side) => MAX_TOOL_RUNS / counts[side]);
  const inSample = (share: number): string => (share < 1 ? reader.inSample(share) : 'TRUE');
  const isTaken = bySide((side) => `CASE WHEN ${inSample(shares[side])} THEN in_${side} ELSE 0 END`);
  const rows = await ask<ToolGroup>(
    reader,
    sql`WITH sums AS MATERIALIZED (
      SELECT ${KEYS}, name, SUM(CAST(calls AS BIGINT)) AS calls, SUM(CAST(errors AS BIGINT)) AS errors
      FROM (SELECT ${isTaken.a} AS in_a, ${isTaken.b} AS in_b, session_group, ${TOOL_ENTRIES} FROM ${runs}
        WHERE ${inSample(Math.max(shares.a, shares.b))} AND is_compared = 1 AND ${isTaken.a} + ${isTaken.b} > 0) entries GROUP BY ${KEYS}, name)
    SELECT * FROM sums WHERE name IN (
      SELECT name FROM sums GROUP BY name ORDER BY name = '' DESC, SUM(calls) DESC, name LIMIT ${String(MAX_MEASURED_NAMES + 1)})`,
  );
  const note = Math.min(shares.a, shares.b) < 1 ? `From a sample of about ${MAX_TOOL_RUNS} runs of a side.` : undefined;
  const runCounts = inGroups(rows, ({ name, calls }) => (name === '' ? calls : 0));
  return groupBy(rows, ({ name }) => name).flatMap(([name, own]): Sample[] => {
    if (name === '') return [];
    const [calls, errors] = [inGroups(own, (row) => row.calls), inGroups(own, (row) => row.errors)];
    const place = `array_position(string_to_array(tools, ${literal(SEPARATOR)}), CAST(? AS TEXT))`;
    const countIn = (column: string): Clause =>
      clause(`COALESCE(CAST((string_to_array('0,' || ${column}, ','))[${place}] AS BIGINT), 0)`, name);
    const [called, failed] = [countIn('calls_by_tool'), countIn('errors_by_tool')];
    return [
      {
        measure: 'tool_error_rate',
        name,
        note,
        sums: sumsOf(errors, calls),
        showing: () => ({ more: sql`${failed} > 0`, less: sql`${called} > 0 AND ${failed} = 0` }),
      },
      {
        measure: 'tool_calls_per_run',
        name,
        note,
        sums: sumsOf(calls, runCounts),
        showing: (value) => either(sql`${called} > ${String(Math.floor(value))}`),
      },
    ];
  });
}

/** Without a label, a row is of all scores of its name. */
type ScoreGroup = Group &
  Readonly<{ name: string; label: string | null; labelled: number; scored: number; total: number | null }>;

export async function sampleScores(reader: Reader, runs: Clause): Promise<Sample[]> {
  const sums = 'COUNT(label) AS labelled, COUNT(score) AS scored, SUM(score) AS total';
  const rows = await ask<ScoreGroup>(
    reader,
    sql`WITH entries AS MATERIALIZED (
      SELECT ${KEYS}, ${ENTRY.name} AS name, ${ENTRY.score} AS score, ${ENTRY.label} AS label
      FROM (SELECT ${KEYS}, ${ENTRIES} AS entry FROM ${runs} WHERE scores IS NOT NULL AND is_compared = 1 AND in_a + in_b > 0) listed)
    SELECT ${KEYS}, name, NULL AS label, ${sums} FROM entries
      JOIN (SELECT name FROM entries GROUP BY name ORDER BY COUNT(*) DESC, name LIMIT ${String(MAX_MEASURED_NAMES)}) names USING (name)
      GROUP BY ${KEYS}, name
    UNION ALL SELECT ${KEYS}, name, label, ${sums} FROM entries
      JOIN (SELECT name, label FROM entries WHERE label IS NOT NULL GROUP BY name, label
        ORDER BY COUNT(*) DESC, name, label LIMIT ${String(MAX_MEASURED_NAMES)}) labels USING (name, label)
      GROUP BY ${KEYS}, name, label`,
  );
  return groupBy(rows, ({ name }) => name).flatMap(([name, own]) => {
    const whole = own.filter(({ label }) => label === null);
    const having = (condition: string, value: string): Clause =>
      clause(
        `scores IS NOT NULL AND EXISTS (SELECT 1 FROM ${ENTRIES} entries (entry) WHERE ${ENTRY.name} = ? AND ${condition})`,
        name,
        value,
      );
    const beside = (operator: string, value: number) =>
      having(`${ENTRY.score} ${operator} CAST(? AS FLOAT8)`, String(value));
    const score: Sample = {
      measure: 'score',
      name,
      sums: sumsOf(
        inGroups(whole, (row) => row.total),
        inGroups(whole, (row) => row.scored),
      ),
      showing: (value) => ({ more: beside('>', value), less: beside('<=', value) }),
    };
    const labels = groupBy(
      own.filter(({ label }) => label !== null),
      ({ label }) => label as string,
    ).map(
      ([label, given]): Sample => ({
        measure: 'score_label_rate',
        name,
        label,
        sums: sumsOf(
          inGroups(given, (row) => row.labelled),
          inGroups(whole, (row) => row.labelled),
        ),
        showing: () => ({ more: having(`${ENTRY.label} = ?`, label), less: having(`${ENTRY.label} <> ?`, label) }),
      }),
    );
    return [score, ...labels];
  });
}
