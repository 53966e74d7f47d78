// A rule's condition, compiled. The CEL library is slow to load, so this file is imported only when there are rules.
import { type CelInput, type CelResult, CelScalar, celEnv, celFunc, isCelError, parse, plan } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import type { Action } from '../actions/action.js';
import { ACTION_KINDS } from '../conventions.js';
import { ACTION_FIELDS, EVALUATION_FIELDS, type FieldValue, NO_STATE, type ReadField } from './action-fields.js';
import { checkExpression, type Expr, Mistake } from './cel-check.js';

/** Whether the action matches, or the reason why the condition failed on it. */
export type Verdict = boolean | { readonly failure: string };

export interface Condition {
  /** The keys of `action.state` that it names. */
  readonly stateKeys: ReadonlySet<string>;
  test(action: Action): Verdict;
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

const MISSING_FIELD = /^field not found: (.*)$/;
const MAX_SHAPES = 1024;
const NOT_A_CONDITION = 'it gives no true or false; compare it with something, as in action.cost_usd > 1';

function verdictOf(result: CelResult, stateKeys: ReadonlySet<string>): Verdict {
  if (typeof result === 'boolean') return result;
  if (!isCelError(result)) return { failure: NOT_A_CONDITION };
  const [, missing = ''] = MISSING_FIELD.exec(result.message) ?? [];
  if (stateKeys.has(missing))
    return { failure: `the state has no '${missing}'; test has(action.state.${missing}) first` };
  // A rule about tools says nothing about a model call.
  if (ACTION_FIELDS.has(missing) || EVALUATION_FIELDS.some((name) => name === missing)) return false;
  return { failure: result.message };
}

function positionIn(source: string, offset: number): string {
  const lines = source.slice(0, offset).split('\n');
  const column = `column ${(lines.at(-1)?.length ?? 0) + 1}`;
  return `at ${source.trim().includes('\n') ? `line ${lines.length}, ` : ''}${column} of the condition`;
}

function parseAndCheck(source: string) {
  let positions: Record<string, number> = {};
  try {
    const parsed = parse(source);
    positions = parsed.sourceInfo?.positions ?? {};
    return { parsed, ...checkExpression(parsed.expr as Expr, env) };
  } catch (cause) {
    const { location, rawMessage, message } = cause as Error & {
      location?: { start: { offset: number } };
      rawMessage?: string;
    };
    const offset = cause instanceof Mistake ? positions[String(cause.node.id)] : location?.start.offset;
    throw new Error(`${positionIn(source, offset ?? 0)}: ${rawMessage ?? message}`, { cause });
  }
}

/** Notes which of its values an evaluation looked at. */
class WatchedFields extends Map<string, FieldValue> {
  readOnlyShape = true;

  override get(field: string): FieldValue | undefined {
    const value = super.get(field);
    if (value !== undefined && value !== NO_STATE && field !== 'kind') this.readOnlyShape = false;
    return value;
  }
}

/** Throws an error that gives the position of the fault. */
export function compileCondition(source: string): Condition {
  const { parsed, fields, stateKeys } = parseAndCheck(source);
  const evaluate = plan(env, parsed);
  const names = [...fields];
  const readers = names.map((name) => ACTION_FIELDS.get(name) as ReadField);
  // An action's shape is its kind and which of the fields it has. An evaluation takes microseconds, and for most
  // actions it ends without looking at more than the shape, so its verdict holds for every action of that shape.
  const verdictsByShape = new Map<number, Verdict>();

  function shapeOf(action: Action): number {
    let shape = ACTION_KINDS.indexOf(action.kind);
    for (const read of readers) {
      const value = read(action);
      shape = shape * 2 + (value === undefined || value === NO_STATE ? 0 : 1);
    }
    return shape;
  }

  function test(action: Action): Verdict {
    const shape = shapeOf(action);
    const known = verdictsByShape.get(shape);
    if (known !== undefined) return known;
    const view = new WatchedFields();
    readers.forEach((read, index) => {
      const value = read(action);
      if (value !== undefined) view.set(names[index] as string, value);
    });
    const verdict = verdictOf(evaluate({ action: view as CelInput }), stateKeys);
    if (view.readOnlyShape && verdictsByShape.size < MAX_SHAPES) verdictsByShape.set(shape, verdict);
    return verdict;
  }

  const trial = evaluate({ action: new Map(names.map((name) => [name, name === 'unpriced' ? false : 1])) });
  if (typeof trial !== 'boolean' && !isCelError(trial)) throw new Error(`${positionIn(source, 0)}: ${NOT_A_CONDITION}`);
  return { stateKeys, test };
}
