import { resolve } from 'node:path';
import type { ExporterSettings } from '../config/exporters.js';
import { toJson } from '../otlp/json.js';
import { createInTurn } from '../queue/in-turn.js';
import { ACCEPTED, type Destination } from './destination.js';
import { appendLines } from './lines.js';

export function fileDestination(settings: ExporterSettings<'file'>): Destination {
  const path = resolve(settings.path ?? '');
  const inTurn = createInTurn();
  return {
    address: path,
    concurrency: 1,
    maxRequestBytes: Number.POSITIVE_INFINITY,
    async send({ signal, bytes }) {
      await inTurn(() => appendLines(path, [toJson(signal, bytes)]));
      return ACCEPTED;
    },
    close: async () => {},
  };
}
