import { z } from 'zod';

export const scoresSchema = z
  .strictObject({
    lower_is_better: z
      .array(z.string().toLowerCase())
      .default(['toxicity', 'hallucination', 'bias', 'harmfulness', 'maliciousness'])
      .describe('The scores of which less is better, by name in any case. Comparisons and alerts follow it.'),
  })
  .prefault({});
export type ScoreSettings = z.output<typeof scoresSchema>;

export const isLowerBetter = ({ lower_is_better }: ScoreSettings, name = ''): boolean =>
  lower_is_better.includes(name.toLowerCase());
