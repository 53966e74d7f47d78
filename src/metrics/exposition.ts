// Prometheus's text format and OpenMetrics, which adds exemplars.
import type { Registry } from 'prom-client';
import { type Exemplar, type Family, formatLabels, type Series } from './series.js';

export const CONTENT_TYPES = {
  text: 'text/plain; version=0.0.4; charset=utf-8',
  openmetrics: 'application/openmetrics-text; version=1.0.0; charset=utf-8',
} as const;
export type Format = keyof typeof CONTENT_TYPES;

/** The text is turned into buffers at this length, since long-lived strings are costly to the garbage collector. */
const PIECE_LENGTH = 65_536;

const formatNumber = (value: number): string =>
  Math.abs(value) === Number.POSITIVE_INFINITY ? `${value > 0 ? '+' : '-'}Inf` : String(value);

function header(name: string, type: string, help: string, format: Format): string {
  const family = format === 'openmetrics' && type === 'counter' ? name.replace(/_total$/, '') : name;
  return `# HELP ${family} ${help.replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n# TYPE ${family} ${type}\n`;
}

const formatExemplar = (exemplar: Exemplar | undefined): string =>
  exemplar ? ` # {trace_id="${exemplar.traceId}"} ${exemplar.value} ${exemplar.at / 1000}` : '';

/** OpenMetrics writes whole bounds as `1.0`. Prometheus 3 stores them so whichever format it reads. */
const formatBound = (bound: number): string => (Number.isInteger(bound) ? bound.toFixed(1) : String(bound));

function histogramLines(name: string, bucketEnds: string[], series: Series, format: Format): string {
  const bucketStart = `${name}_bucket{${series.labels}`;
  // Each line after the first starts alike, so the lines are their tails joined by that start.
  const tails = [''];
  let count = 0;
  for (let bucket = 0; bucket < bucketEnds.length; bucket++) {
    count += series.counts[bucket] ?? 0;
    const exemplar = format === 'openmetrics' ? formatExemplar(series.exemplars[bucket]) : '';
    tails.push(`${bucketEnds[bucket]}${count}${exemplar}\n`);
  }
  const totals = `${name}_sum{${series.labels}} ${formatNumber(series.sum)}\n${name}_count{${series.labels}} ${count}\n`;
  return tails.join(bucketStart) + totals;
}

/** Series with a serial number above `shownUpTo` are written as zero. */
export function writeFamily({ name, help, bounds, series }: Family, format: Format, shownUpTo: number): Buffer[] {
  const bucketEnds = bounds && [...bounds.map(formatBound), '+Inf'].map((bound) => `,le="${bound}"} `);
  const pieces: Buffer[] = [];
  let text = header(name, bounds ? 'histogram' : 'counter', help, format);
  for (const one of series) {
    const isNew = one.serial > shownUpTo;
    if (bucketEnds) {
      text += histogramLines(name, bucketEnds, isNew ? { ...one, sum: 0, counts: [], exemplars: [] } : one, format);
    } else {
      if (!isNew) one.shown = Math.max(one.shown, one.sum);
      text += `${name}{${one.labels}} ${isNew ? 0 : formatNumber(one.shown)}\n`;
    }
    if (text.length < PIECE_LENGTH) continue;
    pieces.push(Buffer.from(text));
    text = '';
  }
  return [...pieces, Buffer.from(text)];
}

/** The registry's own OpenMetrics output renames its counters for good, so it cannot serve both formats. */
export async function writeRegistry(registry: Registry, format: Format): Promise<string> {
  let text = '';
  for (const { name, type, help, values } of await registry.getMetricsAsJSON()) {
    text += header(name, String(type), help, format);
    for (const sample of values) {
      const labels = formatLabels(sample.labels);
      const sampleName = 'metricName' in sample ? (sample.metricName ?? name) : name;
      text += `${sampleName}${labels && `{${labels}}`} ${formatNumber(sample.value)}\n`;
    }
  }
  return text;
}
