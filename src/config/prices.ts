import { z } from 'zod';

const rate = z.number().nonnegative();

export const pricesSchema = z
  .array(
    z.strictObject({
      model: z.string().min(1).describe("The model's name. A `*` at its end matches any ending."),
      provider: z.string().optional().describe('Only calls to this provider.'),
      service_tier: z
        .string()
        .optional()
        .describe('Only calls at this tier, such as `priority`, `batch` or `default`.'),
      input: rate.describe('USD for a million input tokens that were not cached.'),
      output: rate.describe('USD for a million output tokens, reasoning included.'),
      cache_read: rate.optional().describe('USD for a million tokens read from the cache. Else as `input`.'),
      cache_write: rate.optional().describe('USD for a million tokens written to the cache. Else as `input`.'),
      cache_write_1h: rate.optional().describe('The same for the one-hour cache. Else as `cache_write`.'),
      input_audio: rate.optional().describe('USD for a million input tokens of audio. Else as `input`.'),
      output_audio: rate.optional().describe('USD for a million output tokens of audio. Else as `output`.'),
      input_image: rate.optional().describe('USD for a million input tokens of images. Else as `input`.'),
      output_image: rate.optional().describe('USD for a million output tokens of images. Else as `output`.'),
      web_search: rate
        .optional()
        .describe('USD for a thousand web searches. Else they are left out, and their calls count as unpriced.'),
    }),
  )
  .default([])
  .describe('Your own prices. The first that matches wins, also over a stated cost and the price table.');
export type PriceSettings = z.output<typeof pricesSchema>;
