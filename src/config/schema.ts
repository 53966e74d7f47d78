import { z } from 'zod';
import { accessSchema, needsToken } from './access.js';
import { alertsSchema } from './alerts.js';
import { exportersSchema } from './exporters.js';
import { checkEdge, edgeSchema, kafkaReceiverSchema } from './kafka.js';
import { labelsSchema } from './labels.js';
import { priceTableSchema } from './price-table.js';
import { pricesSchema } from './prices.js';
import { processorsSchema, workersSchema } from './processors.js';
import { otlpReceiverSchema } from './receivers.js';
import { isLoopback } from './scalars.js';
import { scoresSchema } from './scores.js';
import { storageSchema } from './storage.js';
import { uiSchema } from './ui.js';

const logSchema = z.strictObject({
  level: z
    .preprocess((value) => String(value).toLowerCase(), z.enum(['debug', 'info', 'warn', 'error']))
    .prefault('info')
    .describe("The least level of the collector's own log."),
});

export const configSchema = z
  .strictObject({
    receivers: z.strictObject({ otlp: otlpReceiverSchema, kafka: kafkaReceiverSchema.optional() }).prefault({}),
    processors: processorsSchema,
    labels: labelsSchema,
    scores: scoresSchema,
    exporters: exportersSchema,
    edge: edgeSchema.optional(),
    alerts: alertsSchema.prefault({}),
    prices: pricesSchema,
    price_table: priceTableSchema,
    storage: storageSchema,
    ui: uiSchema,
    access: accessSchema,
    workers: workersSchema,
    log: logSchema.prefault({}),
  })
  .superRefine(checkEdge)
  .superRefine(({ ui, access }, context) => {
    const guarded = access.generate_admin_token || access.proxy !== undefined || needsToken(access.tokens, 'readers');
    if (guarded || isLoopback(ui.endpoint.host)) return;
    context.addIssue({
      code: 'custom',
      path: ['ui', 'endpoint'],
      message:
        'beyond loopback the page and the API need a token; add one with the role view or admin under access.tokens, ' +
        'or set access.generate_admin_token: true',
    });
  });

export type Config = z.output<typeof configSchema>;
