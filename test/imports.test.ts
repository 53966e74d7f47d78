// Imports follow the data: receivers, processors, queue, then exporters and the ledger, then what reads the ledger.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

const SOURCE = new URL('../src/', import.meta.url);
const IMPORT = /(?:^(?:import|export) (type )?[^;']*?\bfrom |^import |\bimport\()'(\.[^']+)'/gm;

/** Every part of the collector may import these. The hooks and the page run elsewhere, and may not. */
const SHARED = 'conventions exact-json inert observability sort stack-trace version otlp config';
const OUTSIDE_THE_COLLECTOR = ['hooks', 'web'];

/**
 * What each folder or file of src/ may import besides: a folder with all below it, or one file. `type:` allows only
 * `import type`, which loads nothing. Whatever it names, a part imports only parts above it, so there is no cycle.
 */
const ALLOWED = {
  clock: '',
  conventions: '',
  'exact-json': '',
  inert: '',
  observability: '',
  sort: '',
  'stack-trace': '',
  version: '',
  otlp: '',
  config: '',
  net: '',
  dialects: '',
  processors: 'dialects',
  queue: '',
  kafka: 'net queue',
  receivers: 'net kafka queue/pause processors/capture/shapes',
  actions: '',
  ledger: 'dialects/conversation/read queue actions',
  replay: 'processors queue/in-turn ledger',
  backup: 'queue ledger',
  exporters: 'net kafka queue type:actions type:ledger',
  metrics: 'net queue/files actions ledger',
  budgets: 'net actions ledger',
  captures: 'net ledger budgets',
  insights: 'processors actions ledger',
  alerts: 'net actions ledger budgets insights type:exporters',
  sampling: 'queue actions ledger alerts type:exporters',
  'alerts/dry-run': 'processors actions replay alerts budgets sampling',
  'insights/check/receiver': 'net receivers actions budgets/event-costs',
  'insights/check/runs': 'actions ledger replay insights',
  api: 'net actions ledger budgets captures alerts sampling insights type:processors type:queue type:receivers type:exporters',
  collector:
    'clock backup net processors queue receivers actions ledger exporters metrics budgets captures alerts sampling api',
  demo: 'net collector',
  cli: 'net queue backup processors actions ledger budgets captures alerts sampling insights api collector demo',
  web: 'conventions exact-json inert actions insights/answers insights/compare/wording insights/compare/measures type:config type:budgets type:captures type:alerts type:api',
  hooks: 'conventions type:net/budget-protocol',
};

interface Import {
  /** Paths below src/, without the extension. */
  from: string;
  to: string;
  typeOnly: boolean;
}

const withoutExtension = (path: string) => path.replace(/\.\w+$/, '');
const partOf = (path: string) => (path in ALLOWED ? path : path.split('/')[0]);
const rankOf = (path: string) => Object.keys(ALLOWED).indexOf(partOf(path));
const isWithin = (path: string, folderOrFile: string) => `${path}/`.startsWith(`${folderOrFile}/`);
const show = ({ from, to }: Import) => `${from} imports ${to}`;

const files = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => file.replaceAll('\\', '/'));
const imports: Import[] = files.flatMap((file) =>
  Array.from(readFileSync(new URL(file, SOURCE), 'utf8').matchAll(IMPORT), ([, type, target]) => ({
    from: withoutExtension(file),
    to: withoutExtension(posix.join(posix.dirname(file), target)),
    typeOnly: type !== undefined,
  })),
);

function isAllowed({ from, to, typeOnly }: Import): boolean {
  const part = partOf(from);
  const entries = `${OUTSIDE_THE_COLLECTOR.includes(part) ? '' : SHARED} ${ALLOWED[part]}`.trim().split(' ');
  const permits = (entry: string) => isWithin(to, typeOnly ? entry.replace('type:', '') : entry);
  return part === partOf(to) || (rankOf(to) < rankOf(from) && entries.some(permits));
}

test('each part of src/ imports only what the table allows', () => {
  expect(imports.length).toBeGreaterThan(files.length);
  expect(files.filter((file) => rankOf(withoutExtension(file)) < 0)).toEqual([]);
  expect(imports.filter((each) => !isAllowed(each)).map(show)).toEqual([]);
});

test('only the file that opens the store imports the reader of format 1', () => {
  const fromOutside = imports.filter(
    ({ from, to }) => isWithin(to, 'ledger/format-1') && !isWithin(from, 'ledger/format-1'),
  );
  expect(fromOutside.filter(({ from }) => from !== 'ledger/open-store').map(show)).toEqual([]);
});
