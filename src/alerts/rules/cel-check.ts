// Finds at start-up the mistakes that would otherwise make a rule fail, or never fire, on every action.
import { type CelEnv, isCelError, type parse, run } from '@bufbuild/cel';
import { EVALUATION_FIELDS } from './action-fields.js';

export type Expr = NonNullable<ReturnType<typeof parse>['expr']>;
type Call = Extract<Expr['exprKind'], { case: 'callExpr' }>['value'];

/** A fault at one node of the expression. */
export class Mistake extends Error {
  constructor(
    readonly node: Expr,
    message: string,
  ) {
    super(message);
  }
}

/** The one variable that an expression has. */
export interface Subject {
  readonly name: string;
  readonly fields: readonly string[];
  /** The fields that are true or false. */
  readonly flags: readonly string[];
  /** The fields that hold one of a few texts. */
  readonly enumerations: ReadonlyMap<string | undefined, readonly string[]>;
  /** For the example of `has()`. */
  readonly optionalField: string;
}

/** What an expression reads. */
export interface Reads {
  readonly fields: Set<string>;
  readonly stateKeys: Set<string>;
  readonly labels: Set<string>;
}

const TYPE_NAMES = ['int', 'uint', 'double', 'bool', 'string', 'bytes', 'list', 'map', 'null_type', 'type'];
const OPERATOR = /^[_@!-]/;

function textOf(node: Expr | undefined): string | undefined {
  const constant = node?.exprKind.case === 'constExpr' ? node.exprKind.value.constantKind : undefined;
  return constant?.case === 'stringValue' ? constant.value : undefined;
}

/** `['action', 'state', 'x']` for `action.state.x`, `action.state['x']` and `'x' in action.state`. */
function pathOf(node: Expr | undefined): string[] | undefined {
  const step = (holder: Expr | undefined, key: string | undefined): string[] | undefined => {
    const path = key === undefined ? undefined : pathOf(holder);
    return path && [...path, key as string];
  };
  const kind = node?.exprKind;
  if (kind?.case === 'identExpr') return [kind.value.name];
  if (kind?.case === 'selectExpr') return step(kind.value.operand, kind.value.field);
  if (kind?.case !== 'callExpr') return undefined;
  const [first, second] = kind.value.args;
  if (kind.value.function === '@in') return step(second, textOf(first));
  return kind.value.function === '_[_]' ? step(first, textOf(second)) : undefined;
}

function checkPath(node: Expr, path: string[], subject: Subject, labelNames: readonly string[], reads: Reads): void {
  const [root = '', field, key] = path;
  const { name } = subject;
  const fields = subject.fields.join(', ');
  if (root !== name)
    throw new Mistake(node, `'${root}' is unknown; write ${name}.${root}, or quote it if it is a text`);
  if (field === undefined) throw new Mistake(node, `name a field of ${name}: ${fields}`);
  if (!subject.fields.includes(field)) throw new Mistake(node, `${name} has no field '${field}'; it has ${fields}`);
  if (field === 'evaluation' && key !== undefined && !EVALUATION_FIELDS.some((name) => name === key)) {
    throw new Mistake(node, `action.evaluation has no field '${key}'; it has ${EVALUATION_FIELDS.join(', ')}`);
  }
  if (field === 'labels' && key !== undefined && !labelNames.includes(key)) {
    throw new Mistake(
      node,
      `there is no label '${key}'; declare it under labels, or name one of ${labelNames.join(', ')}`,
    );
  }
  reads.fields.add(field);
  if (field === 'labels') for (const name of key === undefined ? labelNames : [key]) reads.labels.add(name);
  if (field === 'state' && key !== undefined) reads.stateKeys.add(key);
}

function checkComparison(side: Expr | undefined, other: Expr | undefined, subject: Subject): void {
  const [root, field] = pathOf(side) ?? [];
  const allowed = root === subject.name ? subject.enumerations.get(field) : undefined;
  if (!allowed || !other) return;
  for (const node of other.exprKind.case === 'listExpr' ? other.exprKind.value.elements : [other]) {
    const text = textOf(node);
    if (text !== undefined && !allowed.includes(text)) {
      throw new Mistake(node, `${root}.${field} is never '${text}'; it is one of ${allowed.join(', ')}`);
    }
  }
}

function checkCall(node: Expr, { function: name, args }: Call, env: CelEnv, subject: Subject): void {
  if (name === 'has') {
    const field = `${subject.name}.${subject.optionalField}`;
    const map = field.slice(0, field.lastIndexOf('.'));
    throw new Mistake(node, `has() takes a field, as in has(${field}); else use 'key' in ${map}`);
  }
  if (!OPERATOR.test(name) && !env.funcs.find(name)) throw new Mistake(node, `there is no function '${name}'`);
  if (name === '_==_' || name === '_!=_' || name === '@in') {
    checkComparison(args[0], args[1], subject);
    checkComparison(args[1], args[0], subject);
  }
  const pattern = name === 'matches' ? textOf(args.at(-1)) : undefined;
  const trial = pattern !== undefined && run("''.matches(pattern)", { pattern });
  if (isCelError(trial)) throw new Mistake(node, trial.message);
}

function childrenOf({ exprKind }: Expr): (Expr | undefined)[] {
  switch (exprKind.case) {
    case 'selectExpr':
      return [exprKind.value.operand];
    case 'callExpr':
      return [exprKind.value.target, ...exprKind.value.args];
    case 'listExpr':
      return exprKind.value.elements;
    case 'structExpr':
      return exprKind.value.entries.flatMap(({ keyKind, value }) => [
        keyKind.case === 'mapKey' ? keyKind.value : undefined,
        value,
      ]);
    case 'comprehensionExpr': {
      const { iterRange, accuInit, loopCondition, loopStep, result } = exprKind.value;
      return [iterRange, accuInit, loopCondition, loopStep, result];
    }
    default:
      return [];
  }
}

/** Throws a `Mistake`. */
export function checkExpression(expression: Expr, env: CelEnv, subject: Subject, labelNames: readonly string[]): Reads {
  const reads: Reads = { fields: new Set(), stateKeys: new Set(), labels: new Set() };

  function visit(node: Expr | undefined, variables: readonly string[]): void {
    if (!node) return;
    const path = pathOf(node);
    if (path) {
      if (!variables.includes(path[0] ?? '')) checkPath(node, path, subject, labelNames, reads);
      return;
    }
    const { exprKind } = node;
    if (exprKind.case === 'callExpr') checkCall(node, exprKind.value, env, subject);
    const declared = exprKind.case === 'comprehensionExpr' ? [exprKind.value.iterVar, exprKind.value.accuVar] : [];
    for (const child of childrenOf(node)) visit(child, [...variables, ...declared]);
  }

  visit(expression, TYPE_NAMES);
  return reads;
}
