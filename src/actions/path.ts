// A run's path: its tools and handoffs in order, with repeats folded. Calls that ran side by side are sorted by name, so
// that two runs that did the same have equal paths whichever call was the quicker.
import { compareText } from '../sort.js';
import { type Action, UNKNOWN } from './action.js';
import { append } from './multimap.js';

/** Stands before the target's name. Any other entry of a path is a tool's name. */
export const HANDOFF_PREFIX = 'handoff:';

/** The longest stretch whose repeats are folded. */
const MAX_CYCLE = 8;
/** Calls that are nested deeper than this are read as if they lay at this depth. */
const MAX_DEPTH = 32;
/** Some SDKs cut a span's start to the millisecond, so a call can seem to begin before the last one ended. */
const WHOLE_MS_SLACK = 1;
const ROUNDING_SLACK_MS = 0.005;

export type PathAction = Pick<
  Action,
  'id' | 'parent_id' | 'kind' | 'outcome' | 'time' | 'duration_ms' | 'tool' | 'tool_call_id' | 'to'
>;

function endsInRepeat(path: readonly string[], length: number): boolean {
  for (let index = path.length - length; index < path.length; index++) {
    if (path[index] !== path[index - length]) return false;
  }
  return true;
}

/** Adds to a folded path, and keeps it folded. */
export function addToPath(path: string[], name: string): void {
  path.push(name);
  for (let length = 1; length <= MAX_CYCLE && 2 * length <= path.length; length++) {
    if (!endsInRepeat(path, length)) continue;
    path.length -= length;
    return;
  }
}

/** `a a b` becomes `a b`, and `a b a b c` becomes `a b c`. */
export function foldRepeats(names: readonly string[]): string[] {
  const path: string[] = [];
  for (const name of names) addToPath(path, name);
  return path;
}

export const endOf = ({ time, duration_ms = 0 }: PathAction): number => time + duration_ms;

/** Whether an action that began at `time` ran beside earlier ones, of which the last began at `start`. */
export const overlaps = (time: number, start: number, end: number): boolean =>
  time === start || end - time >= (Number.isInteger(time) ? WHOLE_MS_SLACK : ROUNDING_SLACK_MS);

export const isStep = ({ kind, outcome }: PathAction): boolean =>
  (kind === 'tool_call' || kind === 'handoff') && outcome !== 'blocked';

const nameOf = ({ kind, tool, to }: PathAction): string =>
  kind === 'handoff' ? HANDOFF_PREFIX + (to ?? UNKNOWN) : (tool ?? UNKNOWN);

type Nested = Map<string | undefined, PathAction[]>;

/** The agents, tool calls and handoffs, under the id of the nearest agent or tool call above each. */
function nest(actions: readonly PathAction[], steps: ReadonlySet<PathAction>): Nested {
  const isListed = (action: PathAction): boolean => action.kind === 'agent' || steps.has(action);
  // A child can be dated before its parent, by a coarse clock or another machine's, so the tree is walked from its top.
  const ids = new Set<string | undefined>(actions.map(({ id }) => id));
  const children: Nested = new Map();
  for (const action of actions) append(children, ids.has(action.parent_id) ? action.parent_id : undefined, action);
  const places = new Map<string | undefined, { readonly id: string; readonly depth: number } | undefined>();
  places.set(undefined, undefined);
  for (const [parent, above] of places) {
    const depth = (above?.depth ?? 0) + 1;
    for (const action of children.get(parent) ?? [])
      places.set(action.id, isListed(action) && depth < MAX_DEPTH ? { id: action.id, depth } : above);
  }
  const below: Nested = new Map();
  for (const action of actions) if (isListed(action)) append(below, places.get(action.parent_id)?.id, action);
  return below;
}

const sortedByName = (branches: string[][]): string[] =>
  branches.sort((left, right) => compareText(left.join('\n'), right.join('\n'))).flat();

/** An agent can begin in the millisecond of the handoff to it. */
const agentsLast = (left: PathAction, right: PathAction): number =>
  left.time - right.time || Number(left.kind === 'agent') - Number(right.kind === 'agent');

function pathBelow(id: string | undefined, below: Nested, areTiesOrdered: boolean): string[] {
  const groups: string[][][] = [];
  let start = Number.NaN;
  let end = 0;
  const actions = below.get(id) ?? [];
  for (const action of areTiesOrdered ? actions : actions.sort(agentsLast)) {
    const inner = pathBelow(action.id, below, areTiesOrdered);
    const branch = action.kind === 'agent' ? inner : [nameOf(action), ...inner];
    if (branch.length === 0) continue;
    const group = groups.at(-1);
    // What follows a handoff comes after it, also where the span of the agent that handed off stays open.
    const follows = action.kind === 'handoff' || group?.at(-1)?.at(-1)?.startsWith(HANDOFF_PREFIX);
    const isBeside = group && !follows && overlaps(action.time, start, end);
    if (isBeside) group.push(branch);
    else groups.push([branch]);
    if (!areTiesOrdered) start = action.time;
    end = Math.max(isBeside ? end : 0, endOf(action));
  }
  return foldRepeats(groups.flatMap(sortedByName));
}

/** A tool that only hands off is told by its handoff. */
function withoutTransferTools(steps: readonly PathAction[]): Set<PathAction> {
  const kept = new Set(steps);
  if (!steps.some(({ kind }) => kind === 'handoff')) return kept;
  const calls = new Map<string | undefined, PathAction>(steps.map((step) => [step.id, step]));
  // A scripted model may give all its calls one id, so a handoff stands only for the nearest call with its own.
  const lastWithId = new Map<string, PathAction>();
  for (const step of steps) {
    const { kind, parent_id, tool_call_id } = step;
    const parent = kind === 'handoff' ? calls.get(parent_id) : undefined;
    if (parent?.kind === 'tool_call' && (tool_call_id === undefined || tool_call_id === parent.tool_call_id)) {
      kept.delete(parent);
    } else if (tool_call_id !== undefined) {
      const last = lastWithId.get(tool_call_id);
      lastWithId.set(tool_call_id, step);
      if (!last || last.kind === kind) continue;
      kept.delete(kind === 'handoff' ? last : step);
      lastWithId.delete(tool_call_id);
    }
  }
  return kept;
}

/**
 * The actions are those of one run, in order of time. A blocked call never ran, and is left out. Actions with one start
 * count as side by side, unless `areTiesOrdered` says that they are listed in the order in which they ended.
 */
export function pathOf(actions: readonly PathAction[], areTiesOrdered = false): string[] {
  const steps: PathAction[] = [];
  let agents = 0;
  let isPlain = true;
  for (const action of actions) {
    if (action.kind === 'agent') agents++;
    if (!isStep(action)) continue;
    const last = steps.at(-1);
    isPlain &&= action.kind === 'tool_call' && !(last && overlaps(action.time, last.time, endOf(last)));
    steps.push(action);
  }
  // Most runs are one agent that calls one tool after another, and every run that is recorded comes through here.
  if (isPlain && (agents <= 1 || steps.length <= 1)) return foldRepeats(steps.map(nameOf));
  return pathBelow(undefined, nest(actions, withoutTransferTools(steps)), areTiesOrdered);
}
