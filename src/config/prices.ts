import { z } from 'zod';

const rate = z.number().nonnegative();

export const pricesSchema = z
  .array(
    z.strictObject({
      model: z.string().min(1).describe("The model's name. A `*` at its end matches any ending."),
      provider: z.string().optional().describe('Only calls to this provider.'),
      input: rate.describe('USD for a million input tokens that were not cached.'),
      output: rate.describe('USD for a million output tokens, reasoning included.'),
      cache_read: rate.optional().describe('USD for a million tokens read from the cache. Else as `input`.'),
      cache_write: rate.optional().describe('USD for a million tokens written to the cache. Else as `input`.'),
    }),
  )
  .default([])
  .describe('Your own prices. The first that matches wins, also over the built-in ones.');
export type PriceSettings = z.output<typeof pricesSchema>;
