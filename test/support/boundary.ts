import { labelsSchema } from '../../src/config/labels.js';
import { defaultMode, processorsSchema } from '../../src/config/processors.js';
import { createBoundary } from '../../src/processors/boundary.js';
import { recordsOf } from './otlp.js';

/** `processors` is that block of the configuration, as a user would write it. */
export function boundarySettings(processors = {}, labels = {}) {
  const parsed = processorsSchema.parse(processors);
  return {
    processors: parsed,
    labels: labelsSchema.parse(labels),
    defaultMode: defaultMode(parsed.capture, {}),
    hashKey: Buffer.from('a key for tests'),
  };
}

export const makeBoundary = (processors = {}, labels = {}) => createBoundary(boundarySettings(processors, labels));

/** The records that come out of the boundary, decoded. */
export function pass(signal, bytes, capture = {}) {
  return recordsOf(signal, makeBoundary({ capture }).process({ stage: 'raw', signal, bytes }).batch.bytes);
}
