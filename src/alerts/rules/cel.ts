// A rule's condition, compiled. The CEL library is slow to load, so this file is imported only when there are rules.
import { type CelInput, type CelResult, CelScalar, celEnv, celFunc, isCelError, parse, plan } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { type Action, COST_SOURCES } from '../../actions/action.js';
import { FINISH_REASONS } from '../../actions/model-call.js';
import { ACTION_KINDS, OUTCOMES } from '../../conventions.js';
import { ACTION_FIELDS, EMPTY, EVALUATION_FIELDS, type FieldValue, type ReadField } from './action-fields.js';
import { checkExpression, type Expr, Mistake, type Reads, type Subject } from './cel-check.js';

/** Whether the action matches, or the reason why the condition failed on it. */
export type Verdict = boolean | { readonly failure: string };

export interface Condition {
  /** The keys of `action.state` that it names. */
  readonly stateKeys: ReadonlySet<string>;
  test(action: Action): Verdict;
  /** False when the two agree in all that the condition reads. */
  differs(left: Action, right: Action): boolean;
}

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '_+_': (left, right) => left + right,
  '_-_': (left, right) => left - right,
  '_*_': (left, right) => left * right,
  '_/_': (left, right) => left / right,
};

/** An action's numbers are all doubles, and standard CEL would refuse `action.tokens * 2`. */
const mixedArithmetic = Object.entries(ARITHMETIC).flatMap(([name, apply]) => [
  celFunc(name, [CelScalar.DOUBLE, CelScalar.INT], CelScalar.DOUBLE, (left, right) => apply(left, Number(right))),
  celFunc(name, [CelScalar.INT, CelScalar.DOUBLE], CelScalar.DOUBLE, (left, right) => apply(Number(left), right)),
]);

const env = celEnv({ funcs: [...strings, ...mixedArithmetic] });

const ACTION: Subject = {
  name: 'action',
  fields: [...ACTION_FIELDS.keys()],
  flags: ['unpriced', 'no_usage'],
  enumerations: new Map<string, readonly string[]>([
    ['kind', ACTION_KINDS],
    ['outcome', OUTCOMES],
    ['finish_reason', FINISH_REASONS],
    ['cost_source', COST_SOURCES],
  ]),
  optionalField: 'state.amount',
};

export const MISSING_FIELD = /^field not found: (.*)$/;
const MAX_MEMOS = 5000;
const PRESENT = Symbol('present');
export const notACondition = ({ name }: Subject): string =>
  `it gives no true or false; compare it with something, as in ${name}.cost_usd > 1`;

function verdictOf(result: CelResult, { stateKeys, labels }: Reads): Verdict {
  if (typeof result === 'boolean') return result;
  if (!isCelError(result)) return { failure: notACondition(ACTION) };
  const [, missing = ''] = MISSING_FIELD.exec(result.message) ?? [];
  if (stateKeys.has(missing))
    return { failure: `the state has no '${missing}'; test has(action.state.${missing}) first` };
  // A rule about tools says nothing about a model call.
  if (ACTION_FIELDS.has(missing) || labels.has(missing) || EVALUATION_FIELDS.some((name) => name === missing))
    return false;
  return { failure: result.message };
}

function positionIn(source: string, offset: number): string {
  const lines = source.slice(0, offset).split('\n');
  const column = `column ${(lines.at(-1)?.length ?? 0) + 1}`;
  return `at ${source.trim().includes('\n') ? `line ${lines.length}, ` : ''}${column} of the condition`;
}

function parseAndCheck(source: string, subject: Subject, labelNames: readonly string[]) {
  let positions: Record<string, number> = {};
  try {
    const parsed = parse(source);
    positions = parsed.sourceInfo?.positions ?? {};
    return { parsed, reads: checkExpression(parsed.expr as Expr, env, subject, labelNames) };
  } catch (cause) {
    const { location, rawMessage, message } = cause as Error & {
      location?: { start: { offset: number } };
      rawMessage?: string;
    };
    const offset = cause instanceof Mistake ? positions[String(cause.node.id)] : location?.start.offset;
    throw new Error(`${positionIn(source, offset ?? 0)}: ${rawMessage ?? message}`, { cause });
  }
}

/** The key under which a verdict is remembered: a text itself, and of a number, list or map only that it is there. */
function keyOf(value: FieldValue | undefined): string | boolean | undefined | typeof PRESENT {
  if (value === undefined || value === EMPTY) return undefined;
  return typeof value === 'string' || typeof value === 'boolean' ? value : PRESENT;
}

export const toCel = (value: FieldValue): CelInput =>
  typeof value !== 'object' || Array.isArray(value)
    ? (value as CelInput)
    : new Map(Object.entries(value).filter(([, member]) => member !== undefined));

/** The `action` of one evaluation. Notes whether the verdict can be remembered, as it can if it rests on keys alone. */
class WatchedFields extends Map<string, CelInput> {
  readOnlyKeys = true;

  constructor(private readonly action: Action) {
    super();
  }

  override get(field: string): CelInput | undefined {
    if (field !== 'labels' && keyOf(ACTION_FIELDS.get(field)?.(this.action)) === PRESENT) this.readOnlyKeys = false;
    return super.get(field);
  }
}

/** A tree with one level for each field that the condition reads. */
interface Memo {
  next?: Map<ReturnType<typeof keyOf>, Memo>;
  verdict?: Verdict;
}

/** CEL makes an `Error` of every absent field, and its stack trace would cost more than all the rest. */
function withoutStackTraces(evaluate: () => CelResult): CelResult {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return evaluate();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Throws an error that gives the position of the fault. */
export function compile(source: string, subject: Subject, labelNames: readonly string[]) {
  const { parsed, reads } = parseAndCheck(source, subject, labelNames);
  const planned = plan(env, parsed);
  const evaluate = (fields: Map<string, CelInput>): CelResult =>
    withoutStackTraces(() => planned({ [subject.name]: fields }));
  const trial = evaluate(new Map([...reads.fields].map((name) => [name, subject.flags.includes(name) ? false : 1])));
  if (typeof trial !== 'boolean' && !isCelError(trial))
    throw new Error(`${positionIn(source, 0)}: ${notACondition(subject)}`);
  return { evaluate, reads };
}

/** Throws as `compile` does. */
export function compileCondition(source: string, labelNames: readonly string[]): Condition {
  const { evaluate, reads } = compile(source, ACTION, labelNames);
  const names = [...reads.fields];
  const labelReaders = [...reads.labels].map(
    (name): ReadField =>
      (action) =>
        action.labels?.[name],
  );
  const readers = names.flatMap((name) => (name === 'labels' ? labelReaders : (ACTION_FIELDS.get(name) as ReadField)));
  // An evaluation takes microseconds, and most are decided by names alone, so their verdicts are remembered.
  let root: Memo = {};
  let memos = 0;

  function memoOf(action: Action): Memo {
    if (memos > MAX_MEMOS) [root, memos] = [{}, 0];
    let memo = root;
    for (const read of readers) {
      const key = keyOf(read(action));
      let next = memo.next?.get(key);
      if (!next) {
        next = {};
        memo.next = (memo.next ?? new Map()).set(key, next);
        memos++;
      }
      memo = next;
    }
    return memo;
  }

  function test(action: Action): Verdict {
    const memo = memoOf(action);
    if (memo.verdict !== undefined) return memo.verdict;
    const view = new WatchedFields(action);
    for (const name of names) {
      const value = ACTION_FIELDS.get(name)?.(action);
      if (value !== undefined) view.set(name, toCel(value));
    }
    const verdict = verdictOf(evaluate(view), reads);
    if (view.readOnlyKeys) memo.verdict = verdict;
    return verdict;
  }

  const differs = (left: Action, right: Action): boolean => readers.some((read) => read(left) !== read(right));
  return { stateKeys: reads.stateKeys, test, differs };
}
