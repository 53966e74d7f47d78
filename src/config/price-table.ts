// A price table in the format of genai-prices' data.json. Fields that no price depends on are dropped.
import { readFileSync } from 'node:fs';
import type { MatchLogic } from '@pydantic/genai-prices';
import { z } from 'zod';

function isRegExp(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const text = z.string().trim().min(1);
const match: z.ZodType<MatchLogic> = z.lazy(() =>
  z.union(
    [
      z.object({ or: z.array(match) }),
      z.object({ and: z.array(match) }),
      z.object({ equals: text }),
      z.object({ starts_with: text }),
      z.object({ ends_with: text }),
      z.object({ contains: text }),
      z.object({ regex: text.refine(isRegExp, 'write a regular expression') }),
    ],
    { error: 'write one of equals, starts_with, ends_with, contains, regex, or, and' },
  ),
);

const rate = z.number().nonnegative();
const tiers = z
  .array(z.object({ start: z.int().nonnegative(), price: rate }))
  .transform((list) => list.toSorted((left, right) => left.start - right.start));
const rates = z.record(
  z.string().regex(/^[a-z][a-z\d_]*$/),
  z.union([rate, z.object({ base: rate, tiers })], { error: 'write a number that is not negative, without quotes' }),
);
const timeOfDay = z.string().regex(/^([01]\d|2[0-3])(:[0-5]\d){2}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/);
const constraint = z
  .union([z.object({ start_date: z.iso.date() }), z.object({ start_time: timeOfDay, end_time: timeOfDay })], {
    error: 'give start_date as YYYY-MM-DD, or start_time and end_time as HH:MM:SSZ',
  })
  .optional();

const model = z.object({
  id: text,
  match,
  prices: z.union([rates, z.array(z.object({ constraint, prices: rates })).min(1)], {
    error: 'give rates such as {"input_mtok": 3}, as numbers that are not negative, or a list of them by date',
  }),
  price_variants: z
    .array(
      z.object({
        when: z.record(text, text).refine((when) => Object.keys(when).length > 0, 'name a condition'),
        constraint,
        prices: rates,
      }),
    )
    .optional(),
});

const providers = z
  .array(
    z.object({
      id: text.toLowerCase(),
      provider_match: match.optional(),
      model_match: match.optional(),
      fallback_model_providers: z.array(text).optional(),
      models: z.array(model),
    }),
    { error: "give a list of providers, as in genai-prices' data.json" },
  )
  .min(1, 'it lists no provider');

export type PriceTableSettings = z.output<typeof providers>;

/** A null is an absent field. One for a main rate stays and is refused, since an absent rate would make tokens free. */
const withoutNull = (key: string, value: unknown): unknown =>
  value === null && key !== 'input_mtok' && key !== 'output_mtok' ? undefined : value;

function readTable(file: string): PriceTableSettings {
  const source = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  const { data, error } = providers.safeParse(JSON.parse(source, withoutNull));
  if (data) return data;
  const [issue] = error.issues;
  throw new Error([z.core.toDotPath(issue?.path ?? []), issue?.message].filter(Boolean).join(': '));
}

export const priceTableSchema = z
  .string()
  .min(1)
  .transform((file, context) => {
    try {
      return readTable(file);
    } catch (error) {
      context.addIssue({ code: 'custom', message: `cannot use ${file}: ${(error as Error).message}` });
      return z.NEVER;
    }
  })
  .optional()
  .describe("A newer price table: a JSON file like genai-prices' `data.json`. It is asked before the built-in one.");
