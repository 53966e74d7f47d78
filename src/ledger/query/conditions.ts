// From a filter to SQL. Every query builds its conditions here.
import { UNKNOWN } from '../../actions/action.js';
import { labelColumn, toList, traceIdOf } from '../columns.js';
import { BadQuery, type Filter } from '../ledger.js';
import type { SqlParameter } from '../sql.js';
import type { Reader, Scope } from '../store.js';
import { hasScore } from './score-filter.js';

/** A piece of SQL with its parameters. */
export interface Clause {
  readonly text: string;
  readonly parameters: readonly SqlParameter[];
}

type Part = Clause | string | undefined;

const RUN_ID = /^[\da-f]{32}(?:-[\da-f]{16})?$/i;
const PATTERN_ID = /^[\da-f]{13}$/i;

export const clause = (text: string, ...parameters: SqlParameter[]): Clause => ({ text, parameters });

/** Leaves out the parts that are undefined. */
export function join(separator: string, parts: readonly Part[]): Clause {
  const given = parts.flatMap((part) => (typeof part === 'string' ? clause(part) : (part ?? [])));
  return {
    text: given.map(({ text }) => text).join(separator),
    parameters: given.flatMap(({ parameters }) => parameters),
  };
}

/** A template tag. Texts go into the SQL as they are, so a value must come as a clause's parameter. */
export const sql = (texts: TemplateStringsArray, ...parts: readonly Part[]): Clause =>
  join(
    '',
    texts.flatMap((text, index) => [text, parts[index]]),
  );

export const allOf = (...conditions: readonly Part[]): Clause => join(' AND ', ['TRUE', ...conditions]);

/** Undefined when none is given. */
const allGiven = (...conditions: readonly Part[]): Clause | undefined =>
  conditions.some((condition) => condition !== undefined) ? allOf(...conditions) : undefined;

export const ask = <Row>(reader: Reader, { text, parameters }: Clause): Promise<Row[]> =>
  reader.all<Row>(text, parameters);

/** Like `Promise.all`, but nothing is still reading when it fails. One query is planned while another runs. */
export async function together<Work extends readonly unknown[]>(...work: Work) {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** The condition, with the value for each `?`, if there is a value. */
const given = (value: string | number | undefined, text: string): Clause | undefined =>
  value === undefined
    ? undefined
    : clause(
        text,
        ...text
          .split('?')
          .slice(1)
          .map(() => value),
      );

/** What was never named goes by `unknown`. */
const named = (value: string | undefined, column: string): Clause | undefined =>
  given(value, value === UNKNOWN ? `(${column} = ? OR ${column} IS NULL)` : `${column} = ?`);

const listed = (value: string | undefined, column: string): Clause | undefined =>
  given(value && toList([value]), `strpos(${column}, ?) > 0`);

/** The condition or its opposite, as wanted. One that is NULL does not hold. */
const whether = (wanted: boolean | undefined, condition: Part): Clause | undefined =>
  wanted === undefined ? undefined : sql`(${condition}) IS ${wanted ? 'TRUE' : 'NOT TRUE'}`;

export function inPattern(id: string | undefined): Clause | undefined {
  if (id === undefined) return undefined;
  if (!PATTERN_ID.test(id)) throw new BadQuery('pattern: give the `id` of one of the listed patterns');
  return clause('pattern_hash = ?', Number.parseInt(id, 16));
}

/** The run id that the text is, or may be, in the letter case that is stored. */
export const asRunId = (text: string): string | undefined => (RUN_ID.test(text) ? text.toLowerCase() : undefined);

/** `traceId` is that column, or the SQL for it. */
function bearsId(id: string | undefined, traceId: string): Clause | undefined {
  if (id === undefined) return undefined;
  const runId = asRunId(id);
  const ofRun = given(runId, runId === traceIdOf(id).toLowerCase() ? `${traceId} = ?` : 'run_id = ?');
  return sql`(${join(' OR ', [given(id, 'invocation_id = ? OR session_id = ? OR user_id = ?'), ofRun])})`;
}

export function checkLabel(name: string, declared: readonly string[]): string {
  if (declared.includes(name)) return labelColumn(name);
  throw new BadQuery(
    `label.${name}: no such label; there are ${declared.join(', ')}, and \`labels\` in the configuration declares more`,
  );
}

const isName = (name: string | undefined): name is string => name !== undefined && name !== UNKNOWN;

/** The conditions of one filter, as each kind of query reads it. */
export class Conditions {
  /** What both tables have, and means the same in both. */
  private readonly common: Clause;

  constructor(
    private readonly filter: Filter,
    labels: readonly string[],
  ) {
    this.common = allOf(
      given(filter.since, 'time >= ?'),
      given(filter.until, 'time < ?'),
      named(filter.service, 'service'),
      named(filter.user, 'user_id'),
      ...Object.entries(filter.labels ?? {}).map(([name, value]) => named(value, checkLabel(name, labels))),
    );
  }

  /** Whether it names no more than a service, an agent and times. */
  get isCoarse(): boolean {
    const { session, user, labels = {} } = this.filter;
    return session === undefined && user === undefined && Object.keys(labels).length === 0 && !this.ofWholeRun;
  }

  /** The columns that it tests in runs and in actions alike. Undefined if totals would leave out some calls of a run. */
  get inheritedColumns(): string[] | undefined {
    const { service, agent, user, session, labels = {}, tool, model } = this.filter;
    if (tool !== undefined || model !== undefined) return undefined;
    const values = Object.entries({ service, agent, user_id: user, session_id: session });
    return [
      ...values.flatMap(([column, value]) => (value === undefined ? [] : column)),
      ...Object.keys(labels).map(labelColumn),
    ];
  }

  get actionScope(): Scope {
    const { since, until, service, agent, session, user, search, labels = {} } = this.filter;
    const names = [service, agent, session, user, ...Object.values(labels)].filter(isName).map((name) => [name]);
    if (search !== undefined) names.push([search, traceIdOf(search).toLowerCase()]);
    return { since, until, names };
  }

  get runScope(): Scope {
    const { tool, model, error_type } = this.filter;
    const { names = [], ...times } = this.actionScope;
    return { ...times, names: [...names, ...[tool, model, error_type].filter(isName).map((name) => [name])] };
  }

  /** The runs of a list: those in which the agent took any part. */
  get listedRuns(): Clause {
    const { agent, session } = this.filter;
    const ofAgent = agent === undefined ? undefined : sql`(${named(agent, 'agent')} OR ${listed(agent, 'agents')})`;
    return allOf(this.common, named(session, 'session_id'), ofAgent, this.ofWholeRun);
  }

  /** The runs that totals count: those that the agent led. */
  get countedRuns(): Clause {
    const { agent, session } = this.filter;
    return allOf(this.common, named(session, 'session_id'), named(agent, 'agent'), this.ofWholeRun);
  }

  get ofAgent(): Clause {
    return allOf(named(this.filter.agent, 'agent'));
  }

  /** The actions of a list, each by its own tool, model and outcome. */
  async listedActions(reader: Reader): Promise<Clause> {
    const { tool, model, outcome, error_type, search } = this.filter;
    return allOf(
      this.ofAction,
      given(tool, 'tool = ?'),
      given(model, 'model = ?'),
      given(outcome, 'outcome = ?'),
      given(error_type, 'error_type = ?'),
      bearsId(search, 'trace_id'),
      await this.inRuns(reader, this.ofTrouble, {}),
      await this.inRuns(reader, hasScore(this.filter.score), {}),
      await this.inRuns(reader, inPattern(this.filter.pattern), {}),
    );
  }

  /** The actions that totals count: those of the matching runs, less the calls of other tools and models. */
  async countedActions(reader: Reader): Promise<Clause> {
    const { tool, model, since, until, error_type } = this.filter;
    const names = [tool, model, error_type].filter(isName).map((name) => [name]);
    return allOf(
      this.ofAction,
      // A score counts with its run, and makes no step or group of its own.
      "(kind <> 'evaluation' OR outcome <> 'ok')",
      given(tool, `(kind <> 'tool_call' OR COALESCE(tool, '${UNKNOWN}') = ?)`),
      given(model, `(kind <> 'model_call' OR COALESCE(model, '${UNKNOWN}') = ?)`),
      await this.inRuns(reader, this.ofWholeRun, { since, until, names }),
    );
  }

  /** What an action tells by itself. */
  get ofAction(): Clause {
    const { agent, session } = this.filter;
    const inSession =
      session === undefined
        ? undefined
        : sql`(${named(session, 'session_id')} OR ${given(session, 'run_session_id = ?')})`;
    return allOf(this.common, named(agent, 'agent'), inSession);
  }

  /** Undefined when the filter says nothing of a run as a whole. */
  private get ofWholeRun(): Clause | undefined {
    const { tool, model, outcome, error_type, search } = this.filter;
    return allGiven(
      given(outcome, 'outcome = ?'),
      this.ofTrouble,
      tool === undefined ? undefined : sql`(${listed(tool, 'tools')} OR ${listed(tool, 'blocked_tools')})`,
      listed(model, 'models'),
      listed(error_type, 'error_types'),
      hasScore(this.filter.score),
      inPattern(this.filter.pattern),
      bearsId(search, 'substr(run_id, 1, 32)'),
    );
  }

  /** What a run met on its way, whatever its outcome. */
  private get ofTrouble(): Clause | undefined {
    const { tool, escalated, tool_failed, blocked } = this.filter;
    return allGiven(
      whether(escalated, 'escalations > 0'),
      whether(tool_failed, listed(tool, 'failed_tools') ?? 'tool_errors > 0'),
      whether(blocked, listed(tool, 'blocked_tools') ?? 'blocked > 0'),
    );
  }

  private async inRuns(reader: Reader, condition: Part, scope: Scope): Promise<Clause | undefined> {
    if (condition === undefined) return undefined;
    return sql`run_key IN (SELECT run_key FROM ${await reader.runs(scope)} matching WHERE ${condition})`;
  }
}
