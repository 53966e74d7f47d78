import { z } from 'zod';
import { type LabelSettings, requireLabel } from './labels.js';
import { duration, endpoint, serverTls } from './scalars.js';

const RESERVED_LABELS = ['service', 'agent', 'provider', 'model', 'tool', 'to', 'evaluation', 'outcome', 'type', 'le'];

export const prometheusSchema = z
  .strictObject({
    endpoint: endpoint.prefault('127.0.0.1:8889').describe('Where `GET /metrics` is served.'),
    tls: serverTls.optional(),
    series_limit: z
      .int()
      .positive()
      .default(1000)
      .describe('Label sets per metric, not counting `outcome` and `type`. Further ones share an overflow series.'),
    labels: z
      .array(
        z
          .string()
          .refine(
            (name) => !RESERVED_LABELS.includes(name),
            'the metrics have a label of this name already; declare yours under another',
          ),
      )
      .refine((names) => new Set(names).size === names.length, 'name each label once')
      .default([])
      .describe('The labels, declared or built in, that the derived metrics get.'),
    settle: duration
      .prefault('15m')
      .describe('How long actions wait for a missing parent span to name their agent and labels.'),
  })
  .describe("The derived metrics and the collector's own, for Prometheus to scrape.");

export type PrometheusSettings = z.output<typeof prometheusSchema>;

/** Throws a `SettingError` for an unknown label. */
export function checkMetricLabels({ labels }: PrometheusSettings, declared: LabelSettings): void {
  for (const [index, name] of labels.entries()) requireLabel(`exporters.prometheus.labels.${index}`, name, declared);
}
