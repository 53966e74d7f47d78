import type { Writable } from 'node:stream';
import type { ExporterSettings } from '../config/exporters.js';
import type { SafeBatch } from '../otlp/batch.js';
import { LOG_RECORD, METRIC, SPAN } from '../otlp/fields.js';
import { toJson } from '../otlp/json.js';
import { forEachRecord, traceIdOf } from '../otlp/regroup.js';
import { ACCEPTED, type Destination } from './destination.js';

const NOUN = { traces: 'spans', logs: 'log records', metrics: 'data points' } as const;
const NAME_TAG = { traces: SPAN.name, logs: LOG_RECORD.eventName, metrics: METRIC.name } as const;
/** JSON leaves these as they are, and a terminal may obey them. */
const CONTROL_CHARACTERS = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

const escapeControls = (json: string): string =>
  json.replace(CONTROL_CHARACTERS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

function recordLines({ signal, bytes }: SafeBatch): string[] {
  const lines: string[] = [];
  forEachRecord(bytes, (record) => {
    let name = '';
    for (const fields = record.inner(); fields.next(); ) if (fields.tag === NAME_TAG[signal]) name = fields.text();
    lines.push(`  ${JSON.stringify(name)} ${traceIdOf(signal, record)}`.trimEnd());
  });
  return lines;
}

export function debugDestination({ name, verbosity }: ExporterSettings<'debug'>, output: Writable): Destination {
  function details(batch: SafeBatch): string[] {
    if (verbosity === 'detailed') return [toJson(batch.signal, batch.bytes)];
    return verbosity === 'normal' ? recordLines(batch) : [];
  }

  return {
    address: 'standard output',
    concurrency: 1,
    maxRequestBytes: Number.POSITIVE_INFINITY,
    send(batch, abort) {
      const summary = `${name}: ${batch.records} ${NOUN[batch.signal]}, ${batch.bytes.length} bytes`;
      const text = escapeControls([summary, ...details(batch), ''].join('\n'));
      return new Promise((resolve, reject) => {
        // A pipe that nobody reads must not hold up a shutdown.
        abort.addEventListener('abort', reject);
        output.write(text, () => {
          abort.removeEventListener('abort', reject);
          resolve(ACCEPTED);
        });
      });
    },
    close: async () => {},
  };
}
