import { z } from 'zod';
import { duration, endpoint, serverTls } from './scalars.js';

export const prometheusSchema = z
  .strictObject({
    endpoint: endpoint.prefault('127.0.0.1:8889').describe('Where `GET /metrics` is served.'),
    tls: serverTls.optional(),
    series_limit: z
      .int()
      .positive()
      .default(1000)
      .describe('Label sets per metric, not counting `outcome` and `type`. Further ones share an overflow series.'),
    settle: duration
      .prefault('60s')
      .describe('How long an action waits to learn its agent before it is counted with `agent="unknown"`.'),
  })
  .describe("The derived metrics and the collector's own, for Prometheus to scrape.");

export type PrometheusSettings = z.output<typeof prometheusSchema>;
