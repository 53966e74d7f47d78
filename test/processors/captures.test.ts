import { describe, expect, it } from 'vitest';
import { CAPTURE_MODES } from '../../src/conventions.js';
import { makeBoundary } from '../support/boundary.js';
import { captureNames, loadCapture, PLANTED, SECRETS } from '../support/captures.js';
import { recordsOf } from '../support/otlp.js';

const boundaries = Object.fromEntries(
  CAPTURE_MODES.map((mode) => [mode, makeBoundary({ capture: { default: mode } })]),
);
const found = (batches, texts) => texts.filter((text) => batches.some(({ bytes }) => bytes.includes(text)));

/** Gemini CLI puts a sentence on a data point, which becomes a hash. */
const withoutProse = (metrics) =>
  JSON.stringify(metrics).replace(/"(?:Routing bypassed[^"]*|\[REMOVED:\w+\])"/g, 'prose');

describe.each(captureNames)('the recording %s', (name) => {
  const { requests, truth } = loadCapture(name);
  const processed = (mode) => requests.map((request) => boundaries[mode].process(request).batch);

  it('leaks nothing under the defaults', () => {
    expect(found(processed('NO_CONTENT'), PLANTED)).toEqual([]);
    expect(processed('NO_CONTENT').some((batch) => batch.hasContent)).toBe(false);
  });

  it('keeps its content but no secret with content on', () => {
    const content = truth.canaries_present.filter((canary) => !SECRETS.includes(canary));
    expect(found(processed('SPAN_AND_EVENT'), [...content, ...SECRETS])).toEqual(content);
  });

  it('loses no record and changes none of the sender’s metadata', () => {
    for (const request of requests) {
      const before = recordsOf(request.signal, request.bytes);
      const after = recordsOf(request.signal, boundaries.NO_CONTENT.process(request).batch.bytes);
      expect(after.map((record) => record.spanId)).toEqual(before.map((record) => record.spanId));
      // A command line may hold the prompt, and goes in every mode.
      for (const { resource } of before)
        for (const key of ['command', 'command_args']) delete resource[`process.${key}`];
      if (request.signal === 'metrics') expect(withoutProse(after)).toEqual(withoutProse(before));
      before.forEach((record, index) => {
        const metadata = Object.entries(record.attributes).filter(([key]) =>
          /^gen_ai\.(usage|request|response|operation|provider|system$|agent\.name|tool\.name|conversation)/.test(key),
        );
        expect(after[index].attributes).toMatchObject(Object.fromEntries(metadata));
        expect(after[index].resource).toEqual(record.resource);
      });
    }
  });

  it.each(CAPTURE_MODES)('is not changed by a second pass under %s', (mode) => {
    for (const batch of processed(mode)) {
      const again = boundaries[mode].process({ ...batch, stage: 'raw' }).batch;
      expect(recordsOf(batch.signal, again.bytes)).toEqual(recordsOf(batch.signal, batch.bytes));
      expect(again.bytes.equals(batch.bytes)).toBe(true);
    }
  });

  it('leaks nothing once narrowed', () => {
    const narrowed = processed('SPAN_AND_EVENT').map((batch) => boundaries.SPAN_AND_EVENT.narrow(batch, 'NO_CONTENT'));
    expect(found(narrowed, PLANTED)).toEqual([]);
  });
});
