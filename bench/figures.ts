// Statistics and Markdown for the benchmarks' reports.

/** The value that `share` of the values do not exceed. */
export function percentile(values: number[], share: number): number {
  return values.toSorted((left, right) => left - right)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

export const median = (values: number[]): number => percentile(values, 0.5);

/** To three significant digits, which is more than the measurements hold. */
export const figure = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export function markdownTable(header: string[], rows: string[][]): string {
  return [header, header.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}
