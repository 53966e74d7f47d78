// Reads Prometheus's text format, and fails on a line that is not in it or a series that appears twice.
const SAMPLE = /^([a-z_]\w*)(?:\{((?:\w+="(?:[^"\\\n]|\\["\\n])*",?)*)\})? (\S+)(?: # \{trace_id="(\w+)"\} \S+ \S+)?$/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

export function parseMetrics(text) {
  const seen = new Set();
  const samples = text
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => {
      const [, name, labels = '', value, traceId] = SAMPLE.exec(line) ?? [];
      if (!name || Number.isNaN(Number(value))) throw new Error(`not a sample: ${line}`);
      if (seen.has(name + labels)) throw new Error(`repeated: ${line}`);
      seen.add(name + labels);
      const pairs = [...labels.matchAll(LABEL)].map(([, label, escaped]) => [
        label,
        escaped.replace(/\\(.)/g, (_, letter) => (letter === 'n' ? '\n' : letter)),
      ]);
      return { name, labels: Object.fromEntries(pairs), value: Number(value), traceId };
    });
  const series = (name, labels = {}) =>
    samples.filter(
      (sample) => sample.name === name && Object.entries(labels).every(([key, value]) => sample.labels[key] === value),
    );
  return { text, series, sum: (name, labels?) => series(name, labels).reduce((total, { value }) => total + value, 0) };
}
