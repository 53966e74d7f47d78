// The baseline file: what each scenario's runs must look like.
import { z } from 'zod';
import { readDocument } from '../../config/document.js';
import { checkDocument } from '../../config/load.js';
import { OUTCOMES } from '../../conventions.js';

export const FIGURES = ['model_calls', 'tool_calls', 'tool_errors', 'blocked', 'tokens', 'cost_usd'] as const;
export type Figure = (typeof FIGURES)[number];

/** Each run is compared with each variant of its scenario. */
export const MAX_VARIANTS = 1000;

const TOLERANCE_REMEDY = 'write a percentage, such as 20%';
const PERCENTAGE = /^\d+(?:\.\d+)?\s?%$/;

/** A bare `20` could mean 20% or twenty times, so only a fraction may stand without the sign. */
const tolerance = z.custom<string | number>(
  (value) =>
    typeof value === 'number' ? value >= 0 && value < 1 : typeof value === 'string' && PERCENTAGE.test(value),
  TOLERANCE_REMEDY,
);

export const toleranceAsFraction = (written: string | number = 0): number =>
  typeof written === 'number' ? written : Number.parseFloat(written) / 100;

const NAME_REMEDY = 'write a name, and a handoff without a space, as in handoff:billing';
const names = z.array(z.string({ error: NAME_REMEDY }).min(1));
const ceiling = z.number().min(0).optional();

const expectation = z.strictObject({
  path: names.optional(),
  match: z.enum(['exact', 'subsequence', 'any_order']).optional(),
  never: names.optional(),
  outcome: z.enum(OUTCOMES).optional(),
  escalated: z.boolean().optional(),
  steps: names.optional(),
  max: z
    .strictObject(Object.fromEntries(FIGURES.map((figure) => [figure, ceiling])) as Record<Figure, typeof ceiling>)
    .optional(),
  tolerance: tolerance.optional(),
});

const variant = expectation.extend({ optional: z.boolean().optional() });

const scenario = expectation.extend({
  per: z.enum(['run', 'session']).optional(),
  variants: z.array(variant).min(1).max(MAX_VARIANTS, `list at most ${MAX_VARIANTS} variants`).optional(),
});

const SCENARIOS_REMEDY = "write each scenario's name with its keys below it, or let --update write them";

/** A map, since a sender may name an agent `constructor`. */
const scenarios = z.preprocess(
  (value) => (value && typeof value === 'object' && !Array.isArray(value) ? new Map(Object.entries(value)) : value),
  z.map(z.string(), scenario, { error: SCENARIOS_REMEDY }),
);

const baselineSchema = z.strictObject({
  tolerance: tolerance.optional(),
  never: names.optional(),
  ignore: names.optional(),
  scenarios,
});

export type Expectation = z.output<typeof expectation>;
export type Variant = z.output<typeof variant>;
export type Scenario = z.output<typeof scenario>;
export type Baseline = z.output<typeof baselineSchema>;

/** Throws a `ConfigError`. It fills in no variables, since the names in a baseline come from senders. */
export const parseBaseline = (source: string, file: string): Baseline =>
  checkDocument(readDocument(source), baselineSchema, file);

/** The variant with what it inherits from its scenario and from the top of the file. */
export const resolveVariant = (baseline: Baseline, scenario: Scenario, own: Variant): Variant => ({
  path: own.path ?? scenario.path,
  match: own.match ?? scenario.match,
  never: [baseline, scenario, own].flatMap(({ never = [] }) => never),
  outcome: own.outcome ?? scenario.outcome,
  escalated: own.escalated ?? scenario.escalated,
  steps: own.steps ?? scenario.steps,
  max: Object.fromEntries(FIGURES.map((figure) => [figure, own.max?.[figure] ?? scenario.max?.[figure]])),
  tolerance: own.tolerance ?? scenario.tolerance ?? baseline.tolerance,
  optional: own.optional,
});

/** A scenario that lists no variants is its own only one. */
export const variantsOf = (baseline: Baseline, scenario: Scenario): Variant[] =>
  (scenario.variants ?? [{}]).map((own) => resolveVariant(baseline, scenario, own));
