import { z } from 'zod';
import { CAPTURE_MODES, CAPTURE_VARIABLES, type CaptureMode, parseCaptureMode } from '../conventions.js';
import { redactionSchema } from './redaction.js';
import { byteSize } from './scalars.js';
import { SettingError } from './setting-error.js';

const MODE_REMEDY = `write one of ${CAPTURE_MODES.join(', ')}`;
const MIN_VALUE_BYTES = 1024;
const MIN_KEY_LENGTH = 16;

export const captureMode = z.preprocess(
  (value) => parseCaptureMode(String(value)) ?? value,
  z.enum(CAPTURE_MODES, { error: MODE_REMEDY }),
);

const globs = (description: string) => z.array(z.string().min(1)).default([]).describe(description);

const serviceSchema = z.strictObject({
  default: captureMode.optional().describe('Replaces `default` for this service.'),
  max: captureMode.optional().describe('Replaces `max` for this service.'),
  keep: globs('Added to `keep` for this service.'),
  drop: globs('Added to `drop` for this service.'),
  strict: z.boolean().optional().describe('Replaces `strict` for this service.'),
  redact_only: z.boolean().optional().describe('Replaces `redact_only` for this service.'),
});

export const processorsSchema = z
  .strictObject({
    capture: z
      .strictObject({
        default: captureMode
          .optional()
          .describe(
            `The mode of telemetry that asks for none. Unset: \`${CAPTURE_VARIABLES[1]}\`, else \`NO_CONTENT\`.`,
          ),
        max: captureMode.prefault('SPAN_AND_EVENT').describe('The most that telemetry can ask for.'),
        keep: globs('Keys that stay in every mode, still redacted. `*` stands for any text.'),
        drop: globs('Keys that go in every mode and from all telemetry. They win over `keep`.'),
        strict: z
          .boolean()
          .default(false)
          .describe('Treat all telemetry as agent telemetry: unknown values are content.'),
        redact_only: z
          .boolean()
          .default(false)
          .describe("Leave telemetry that is not an agent's with its values, redacted. `strict` wins over it."),
        reasoning: z.boolean().default(false).describe("Keep the model's reasoning text where content is kept."),
        max_value_size: byteSize
          .refine((bytes) => bytes >= MIN_VALUE_BYTES, 'write at least 1KiB')
          .prefault('2MiB')
          .describe('A longer value is cut, marked and left valid JSON.'),
        services: z.record(z.string(), serviceSchema).default({}).describe('Settings by `service.name`.'),
      })
      .prefault({}),
    redaction: redactionSchema,
    hash_key: z
      .string()
      .min(MIN_KEY_LENGTH, `write at least ${MIN_KEY_LENGTH} characters, best from a variable`)
      .optional()
      .describe('The key of hashes and fingerprints. Unset: one is made at first start, in the data directory.'),
  })
  .prefault({});

export type ProcessorSettings = z.output<typeof processorsSchema>;
export type CaptureSettings = ProcessorSettings['capture'];

export const workersSchema = z
  .union([z.literal('auto'), z.int().min(0).max(64)], { error: 'write auto, or a number of threads from 0 to 64' })
  .default('auto')
  .describe(
    'Threads that run the processors beside the main one. `auto` uses spare cores once the load calls for them.',
  );

/** The default mode: the file's, else that of the variable which agents read too. */
export function defaultMode(capture: CaptureSettings, environment: NodeJS.ProcessEnv): CaptureMode {
  if (capture.default !== undefined) return capture.default;
  const variable = CAPTURE_VARIABLES.find((name) => environment[name]?.trim());
  if (variable === undefined) return 'NO_CONTENT';
  const mode = parseCaptureMode(environment[variable] ?? '');
  if (mode === undefined)
    throw new SettingError('processors.capture.default', `${variable} names no mode: ${MODE_REMEDY}`);
  return mode;
}
