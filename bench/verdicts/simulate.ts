// Draws two samples of runs, sums them up as the ledger does, and has them judged as a comparison would.
import { scoresSchema } from '../../src/config/scores.js';
import type { ComparedMeasure } from '../../src/conventions.js';
import type { Change } from '../../src/insights/answers.js';
import { FALSE_VERDICTS } from '../../src/insights/compare/statistics.js';
import { judge } from '../../src/insights/compare/verdicts.js';
import { SESSION_GROUPS } from '../../src/ledger/columns.js';
import { type Random, seededRandom } from '../traffic/random.js';

const TOOLS = ['a', 'b', 'c', 'd', 'e', 'f'];
const SCORES = scoresSchema.parse({});

export interface Traffic {
  /** A positive factor on a run's tokens, and another on its duration. */
  spread(random: Random): number;
  /** The runs of a session. */
  sessionRuns(random: Random): number;
  /** How much the runs of a session have in common: the deviation of the logarithm of a factor that they share. */
  likeness: number;
}

/** Factors on the second sample. */
export interface Shift {
  errors?: number;
  tokens?: number;
  duration?: number;
  toolErrors?: number;
  /** On the tokens and the duration of the runs that fail, in both samples. */
  failedEffort?: number;
}

const normal = ({ fraction }: Random): number =>
  Math.sqrt(-2 * Math.log(1 - fraction())) * Math.cos(2 * Math.PI * fraction());
/** With a mean of 1. */
const logNormal = (random: Random, deviation: number): number =>
  Math.exp(deviation * normal(random) - deviation ** 2 / 2);
const pareto = ({ fraction }: Random, shape: number): number => (1 - fraction()) ** (-1 / shape);
const single = { sessionRuns: () => 1, likeness: 0 };
const skewed = (random: Random): number => logNormal(random, 1);

export const TRAFFIC = {
  even: { ...single, spread: (random) => logNormal(random, 0.2) },
  skewed: { ...single, spread: skewed },
  'very skewed': { ...single, spread: (random) => pareto(random, 1.2) },
  'rare runaway runs': { ...single, spread: (random) => (random.fraction() < 0.02 ? 100 : 1) * logNormal(random, 0.1) },
  'sessions of 1 to 9 runs': { spread: skewed, sessionRuns: (random) => random.between(1, 9), likeness: 1 },
  'a few huge sessions': { spread: skewed, sessionRuns: (random) => Math.floor(pareto(random, 1)), likeness: 1 },
} satisfies Record<string, Traffic>;

type Add = (measure: ComparedMeasure, amount: number, base?: number, name?: string) => void;

function drawRun(
  random: Random,
  traffic: Traffic,
  session: number,
  shift: Shift,
  addFor: (isEarly: boolean) => Add,
): void {
  const { errors = 1, tokens = 1, duration = 1, toolErrors = 1, failedEffort = 1 } = shift;
  const happens = (chance: number): number => Number(random.fraction() < chance * session);
  const [ofTokens, ofTime] = [session * traffic.spread(random), session * traffic.spread(random)];
  const endings = [
    ['error_rate', happens(0.05 * errors)],
    ['escalation_rate', happens(0.2)],
    ['block_rate', happens(0.01)],
    ['unfinished_rate', happens(0.001)],
  ] as const;
  const effort = endings[0][1] ? failedEffort : 1;
  const [used, ms] = [1000 * tokens * effort * ofTokens, 2000 * duration * effort * ofTime];
  const add = addFor(endings.some(([, happened]) => happened));
  for (const [measure, happened] of endings) add(measure, happened);
  add('cost_per_run', used * (1 + random.fraction()) * 1e-6);
  add('tokens_per_run', used);
  add('model_calls_per_run', Math.ceil(2 * session * traffic.spread(random)));
  add('avg_duration_ms', ms);
  add('typical_duration_ms', Math.log(ms));
  add('cache_hit_rate', happens(0.3) * used, used);
  if (random.fraction() < 0.3) add('score', 5 - 4 * happens(0.2), 1, 'stars');
  for (const [index, tool] of TOOLS.entries()) {
    const calls = happens(1 / (index + 1)) * random.between(1, 3);
    add('tool_calls_per_run', calls, 1, tool);
    // The calls of one run fail together, as retries do.
    add('tool_error_rate', happens(0.03 * (index === 0 ? toolErrors : 1)) * calls, calls, tool);
  }
}

/** The changes that one comparison of so many runs on each side finds. */
function compareOnce(random: Random, traffic: Traffic, sizes: readonly [number, number], shift: Shift): Change[] {
  const noSums = () => Array.from({ length: SESSION_GROUPS }, () => ({ amount: 0, base: 0 }));
  const start = (measure: ComparedMeasure, name?: string) => ({
    measure,
    name,
    isLogarithm: measure === 'typical_duration_ms' || undefined,
    sums: { a: noSums(), b: noSums() },
    completed: { a: noSums(), b: noSums() },
  });
  const samples = new Map<ComparedMeasure, Map<string | undefined, ReturnType<typeof start>>>();
  for (const side of ['a', 'b'] as const) {
    for (let left = sizes[side === 'a' ? 0 : 1]; left > 0; ) {
      const group = random.between(0, SESSION_GROUPS - 1);
      const session = logNormal(random, traffic.likeness);
      const addFor =
        (isEarly: boolean): Add =>
        (measure, amount, base = 1, name = undefined) => {
          const named = samples.get(measure) ?? samples.set(measure, new Map()).get(measure);
          const sample = named?.get(name) ?? named?.set(name, start(measure, name)).get(name);
          for (const sums of [sample?.sums[side][group], !isEarly && sample?.completed[side][group]]) {
            if (!sums) continue;
            sums.amount += amount;
            sums.base += base;
          }
        };
      for (let runs = traffic.sessionRuns(random); runs > 0 && left > 0; runs--, left--) {
        drawRun(random, traffic, session, side === 'b' ? shift : { failedEffort: shift.failedEffort }, addFor);
      }
    }
  }
  return judge(
    [...samples.values()].flatMap((named) => [...named.values()]),
    SCORES,
    FALSE_VERDICTS,
  );
}

export interface Trial {
  traffic: Traffic;
  sizes: readonly [number, number];
  shift?: Shift;
  trials: number;
}

/** The share of the comparisons in which any change is such. */
export function shareFinding(
  { traffic, sizes, shift = {}, trials }: Trial,
  isSuch: (change: Change) => boolean,
): number {
  const random = seededRandom(sizes[0] + sizes[1]);
  let found = 0;
  for (let trial = 0; trial < trials; trial++) {
    found += Number(compareOnce(random, traffic, sizes, shift).some(isSuch));
  }
  return found / trials;
}

export const differs = (change: Change): boolean => change.differs;
export const isWorseIn =
  (measure: ComparedMeasure) =>
  (change: Change): boolean =>
    change.measure === measure && change.verdict === 'worse';
