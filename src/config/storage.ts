import { z } from 'zod';
import { positiveByteSize, positiveDuration } from './scalars.js';

export const storageSchema = z
  .strictObject({
    directory: z
      .string()
      .min(1)
      .refine((path) => !path.startsWith('~'), `only a shell expands ~; write \${env:HOME}`)
      .default('./data')
      .describe('Where the queue, the ledger and kept content lie.'),
    retention: z
      .strictObject({
        actions: positiveDuration.prefault('90d').describe('How long actions are kept, from their arrival.'),
        content: positiveDuration.prefault('24h').describe('How long captured content is kept, from its arrival.'),
      })
      .prefault({}),
    max_size: positiveByteSize
      .prefault('20GiB')
      .describe('The most that the embedded ledger and its content may take. The oldest content goes first.'),
    queue: z
      .strictObject({
        max_size: positiveByteSize.prefault('10GiB').describe('The most that the queue may take on disk.'),
      })
      .prefault({}),
    final_steps: z
      .array(z.string())
      .default(['completed', 'complete', 'done', 'finished', 'closed', 'cancelled', 'canceled', 'failed', 'end'])
      .describe('The values of `current_step` at which a session waits for nothing. Letter case is free.'),
    postgres: z
      .url({ protocol: /^postgres(ql)?$/, error: 'write a URL such as postgres://agentcol@db.internal/agentcol' })
      .optional()
      .describe('Keep the ledger in this PostgreSQL database, which several collectors can share.'),
  })
  .prefault({});
export type StorageSettings = z.output<typeof storageSchema>;
