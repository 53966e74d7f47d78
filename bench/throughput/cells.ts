// The matrix: which traffic goes in, and over which protocol.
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
  /** A round is one set of runs from their first spans to their roots, however long that takes. */
  fixedJob?: boolean;
  /** Only failed runs and a share of the others are forwarded. */
  sampled?: boolean;
  /** It runs only when `--cells` gives its whole name. */
  onRequest?: boolean;
}

/** The length of the runs with which those of `long` are compared. */
export const SHORT_RUN_SPANS = 100;

/** For both subjects of a sampled cell. */
export const SAMPLING = { ratio: 0.01, waitSeconds: 10 };

const VARIANTS = {
  http: { transport: 'http' },
  grpc: { transport: 'grpc' },
  gzip: { transport: 'http', gzip: true, goal: 1.5 },
  json: { transport: 'http', encoding: 'json', goal: 1.5 },
  logs: { transport: 'http', signal: 'logs', goal: 1.5 },
  short: { transport: 'http', length: SHORT_RUN_SPANS, goal: undefined },
  sampled: { transport: 'http', sampled: true, labelled: true, goal: undefined },
} as const;

/** For protobuf, over HTTP and gRPC alike. */
const GOALS: Record<WorkloadName, number> = {
  staggered: 2,
  interleaved: 2,
  long: 2,
  'recorded-strip': 1.5,
  'recorded-redact': 2,
  metadata: 2.5,
  strip: 2,
  redact: 5,
  chatty: 2,
  huge: 6.9,
};

const cell = (workload: WorkloadName, variant: keyof typeof VARIANTS, more?: Partial<Cell>): Cell => ({
  name: `${workload}/${variant}`,
  workload,
  goal: GOALS[workload],
  ...VARIANTS[variant],
  ...more,
});

/** The workloads that are most like real agents come first. */
const CELLS: Cell[] = [
  cell('staggered', 'http'),
  cell('staggered', 'grpc'),
  cell('staggered', 'sampled'),
  cell('interleaved', 'http'),
  cell('interleaved', 'grpc'),
  cell('long', 'http'),
  cell('long', 'grpc', { onRequest: true }),
  cell('long', 'short'),
  cell('recorded-strip', 'http'),
  cell('recorded-strip', 'grpc', { onRequest: true }),
  cell('recorded-redact', 'http'),
  cell('recorded-redact', 'grpc', { onRequest: true }),
  cell('metadata', 'http', { withRelay: true }),
  cell('metadata', 'grpc'),
  cell('metadata', 'gzip'),
  cell('metadata', 'json'),
  cell('strip', 'http', { withRelay: true }),
  cell('strip', 'grpc'),
  cell('strip', 'gzip'),
  cell('strip', 'json'),
  cell('strip', 'logs'),
  cell('redact', 'http'),
  cell('redact', 'grpc'),
  cell('redact', 'json'),
  cell('redact', 'logs'),
  cell('chatty', 'http'),
  cell('chatty', 'grpc'),
  cell('huge', 'http'),
  cell('huge', 'grpc'),
];

/** The cells that any of the names selects: a cell's whole name, its workload or its variant. Without names, all. */
export function selectCells(names: string[] | undefined, longRunSpans: number): Cell[] {
  const selects = (name: string, cell: Cell) =>
    cell.name === name || (!cell.onRequest && cell.name.split('/').includes(name));
  const unknown = names?.find((name) => !CELLS.some((cell) => selects(name, cell)));
  if (unknown) throw new Error(`No cell is called ${unknown}. There are: ${CELLS.map(({ name }) => name).join(', ')}`);
  return CELLS.filter((cell) => names?.some((name) => selects(name, cell)) ?? !cell.onRequest).map((cell) =>
    cell.workload === 'long' && !cell.length ? { ...cell, length: longRunSpans, fixedJob: true } : cell,
  );
}
