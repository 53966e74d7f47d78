import type { LabelSettings } from '../config/labels.js';
import type { ProcessorSettings } from '../config/processors.js';
import type { CaptureMode } from '../conventions.js';
import type { RawBatch, SafeBatch } from '../otlp/batch.js';
import { createServiceRules } from './capture/service-rules.js';
import { secretOf } from './capture/stand-in.js';
import { type Count, Counts } from './counts.js';
import { CleanValues } from './index/clean-values.js';
import { Pass, type PassSettings } from './pass.js';
import { createScrubber } from './scrub/scrubber.js';
import { checkServices } from './services.js';
import { createTextMemo } from './text-memo.js';

/** Plain data, so that it can cross to a worker thread. */
export interface BoundarySettings {
  readonly processors: ProcessorSettings;
  readonly labels: LabelSettings;
  readonly defaultMode: CaptureMode;
  readonly hashKey: Uint8Array;
}

export interface Processed {
  readonly batch: SafeBatch;
  /** Invalid records that were left out, and why the first one was. */
  readonly rejected: number;
  readonly reason: string;
  readonly counts: readonly Count[];
}

/** The privacy boundary: the only way from a raw batch to a safe one, and a pure function of bytes and settings. */
export interface Boundary {
  /** Throws a `Refusal` when the request as a whole is invalid. `byKey` counts each attribute apart. */
  process(raw: RawBatch, byKey?: boolean): Processed;
  /** The batch as it would be had no record been allowed more than `mode`. */
  narrow(batch: SafeBatch, mode: CaptureMode): SafeBatch;
  /** Counts, by key, all the content in a batch and all that the scrubber finds in it, whatever its mode. */
  inspect(batch: RawBatch | SafeBatch): Processed;
}

const MAX_SERVICE_BYTES = 256;

export function createBoundary({ processors, labels, defaultMode, hashKey }: BoundarySettings): Boundary {
  const { capture, redaction } = processors;
  const options = { hashKey, keepReasoning: capture.reasoning, maxValueBytes: capture.max_value_size };
  const scrubber = createScrubber(redaction, options);
  const settings: PassSettings = {
    rulesOf: createServiceRules(capture, labels, defaultMode, scrubber),
    scrubber,
    cleanValues: new CleanValues(
      scrubber,
      redaction.keys.length + redaction.words.length + redaction.patterns.length > 0,
    ),
    shownService: createTextMemo((service) => {
      const name = Buffer.from(service);
      return (scrubber.text(name, 0, name.length, 'metadata', () => {}) ?? name).toString('utf8', 0, MAX_SERVICE_BYTES);
    }),
    secret: secretOf(hashKey),
    keepsReasoning: capture.reasoning,
  };

  function run({ signal, bytes }: RawBatch | SafeBatch, byKey: boolean, forcedMode?: CaptureMode): Processed {
    const counts = new Counts(byKey);
    const pass = new Pass(settings, signal, bytes, counts, forcedMode);
    pass.run();
    const safe = pass.output.finish();
    const { records, rejected, reason, enforcer } = pass;
    const batch = { signal, bytes: safe, records, hasContent: enforcer.hasContent } as SafeBatch;
    return { batch, rejected, reason, counts: counts.rows };
  }

  return {
    process(raw, byKey = false) {
      // First, since it refuses a malformed request with the better message.
      const processed = run(raw, byKey);
      if (raw.services) checkServices(raw.bytes, raw.services);
      return processed;
    },
    inspect: (batch) => run(batch, true, 'SPAN_AND_EVENT'),
    narrow: (batch, mode) => (batch.hasContent && mode !== 'SPAN_AND_EVENT' ? run(batch, false, mode).batch : batch),
  };
}
