// The matrix: which traffic goes in, and by which door.
import type { TrafficOptions, WorkloadName } from '../traffic.js';

export interface Cell extends TrafficOptions {
  /** `WORKLOAD/VARIANT`, as `--cells` takes it. */
  name: string;
  transport: 'http' | 'grpc';
  gzip?: boolean;
  /** The least that agentcol's rate should be, in times the same-job peer's. */
  goal?: number;
  /** Whether the bare relay runs too, unless `--subjects` says otherwise. */
  withRelay?: boolean;
}

const VARIANTS = {
  http: { transport: 'http' },
  grpc: { transport: 'grpc' },
  gzip: { transport: 'http', gzip: true },
  json: { transport: 'http', encoding: 'json' },
  logs: { transport: 'http', signal: 'logs' },
} as const;

const cell = (workload: WorkloadName, variant: keyof typeof VARIANTS, goal?: number, withRelay?: boolean): Cell => ({
  name: `${workload}/${variant}`,
  workload,
  ...VARIANTS[variant],
  goal,
  withRelay,
});

export const CELLS: Cell[] = [
  cell('metadata', 'http', 4, true),
  cell('metadata', 'grpc', 4),
  cell('metadata', 'gzip', 2),
  cell('metadata', 'json', 2),
  cell('strip', 'http', 4, true),
  cell('strip', 'grpc', 4),
  cell('strip', 'gzip', 2),
  cell('strip', 'json', 2),
  cell('strip', 'logs', 2),
  cell('redact', 'http', 15),
  cell('redact', 'grpc', 15),
  cell('redact', 'json', 2),
  cell('redact', 'logs', 2),
  cell('chatty', 'http', 2),
  cell('chatty', 'grpc', 2),
  cell('huge', 'http', 4),
  cell('huge', 'grpc', 4),
  cell('staggered', 'http'),
  cell('recorded-strip', 'http'),
  cell('recorded-redact', 'http'),
];

/** The cells that any of the names selects: a cell's whole name, its workload or its variant. */
export function selectCells(names: string[]): Cell[] {
  const selects = (name: string, cell: Cell) => cell.name === name || cell.name.split('/').includes(name);
  const unknown = names.find((name) => !CELLS.some((cell) => selects(name, cell)));
  if (unknown) throw new Error(`No cell is called ${unknown}. There are: ${CELLS.map(({ name }) => name).join(', ')}`);
  return CELLS.filter((cell) => names.some((name) => selects(name, cell)));
}
