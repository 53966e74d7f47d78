// The keys that exporters share.
import { z } from 'zod';
import { SIGNALS } from '../otlp/batch.js';
import { captureMode } from './processors.js';
import { sampleSchema } from './sample.js';
import { duration, positiveDuration } from './scalars.js';

/** One of `names`, in any letter case. */
export const choice = <const Names extends readonly [string, ...string[]]>(names: Names) =>
  z.preprocess(
    (text) => names.find((name) => name.toLowerCase() === String(text).toLowerCase()) ?? text,
    z.enum(names),
  );

export const exporterCapture = captureMode.describe(
  'The most content that this exporter passes on. It can only narrow what the processors kept.',
);

export const signals = z
  .array(choice(SIGNALS))
  .min(1, 'name at least one of traces, logs and metrics, or leave the key out for all')
  .default([...SIGNALS]);

export const deliveryKeys = {
  signals: signals.describe('What this exporter sends.'),
  capture: exporterCapture.prefault('SPAN_AND_EVENT'),
  sample: sampleSchema.optional(),
  on_full: choice(['refuse', 'drop_oldest'])
    .prefault('refuse')
    .describe("When this exporter's backlog fills the queue: refuse new data, or drop the oldest of that backlog."),
  retry_on_failure: z
    .strictObject({
      enabled: z.boolean().default(true).describe('Without retries, a request that fails is dropped.'),
      initial_interval: positiveDuration.prefault('250ms').describe('The wait after the first failure.'),
      max_interval: positiveDuration.prefault('10s').describe('The longest wait, unless the backend asks for more.'),
      multiplier: z.number().min(1).default(1.5).describe('How each wait grows.'),
      randomization_factor: z.number().min(0).max(1).default(0.5).describe('How far each wait may vary, as a share.'),
      max_elapsed_time: duration.prefault('0').describe('Drop a request after trying this long. 0 means never.'),
    })
    .prefault({}),
};
export type DeliverySettings = z.output<z.ZodObject<typeof deliveryKeys>>;

export const requestTimeout = positiveDuration.prefault('30s').describe('How long to wait for an answer.');
