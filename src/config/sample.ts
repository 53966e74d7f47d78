import { z } from 'zod';
import { positiveDuration } from './scalars.js';

const RATIO_REMEDY = 'write a share from 0 to 1, such as 0.01 for one trace in a hundred';

export const sampleSchema = z
  .strictObject({
    keep: z
      .string()
      .optional()
      .describe(
        'CEL over the finished `run`. Without it, failed, escalated and alerted runs are kept, and errors without an agent.',
      ),
    ratio: z
      .number(RATIO_REMEDY)
      .min(0, RATIO_REMEDY)
      .max(1, RATIO_REMEDY)
      .default(0)
      .describe('The share of the other traces that is forwarded, chosen by trace id.'),
    wait: positiveDuration
      .prefault('1m')
      .describe('A trace that has ended is left out once it is quiet for this long.'),
    max_wait: positiveDuration
      .prefault('30m')
      .describe('A trace is decided at the latest after this long. One whose run has not ended by then is kept.'),
  })
  .refine(({ wait, max_wait }) => wait <= max_wait, {
    path: ['max_wait'],
    error: 'write a duration of at least `wait`',
  })
  .describe('Forward only some traces, each whole. Metrics, and log records without a trace, are always forwarded.');
export type SampleSettings = z.output<typeof sampleSchema>;
