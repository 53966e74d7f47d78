import { z } from 'zod';
import { endpoint, httpUrl, serverTls } from './scalars.js';

const baseUrl = httpUrl.overwrite((url) => url.replace(/\/+$/, '')).optional();

export const uiSchema = z
  .strictObject({
    endpoint: endpoint
      .prefault('127.0.0.1:4319')
      .describe('Where the page, `/api`, `/healthz` and `/readyz` are served.'),
    tls: serverTls.optional(),
    public_url: baseUrl.describe('Where people open the page, if not at `endpoint`. Alerts link to it.'),
    jaeger_url: baseUrl.describe("Jaeger's own page, such as `http://127.0.0.1:16686`. Runs and alerts link to it."),
  })
  .prefault({});

export type UiSettings = z.output<typeof uiSchema>;
