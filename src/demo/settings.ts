import { join } from 'node:path';

/** The agent of examples/looping-agent.ts. */
export const LOOPING_AGENT = 'research-agent';

export const TENANT_ATTRIBUTE = 'tenant.id';

/** Free ports, so that the demo neither collides with a real collector nor takes telemetry that is meant for one. */
const ANY_PORT = { endpoint: '127.0.0.1:0' };

/** The demo's configuration, as a user would write it. */
export const demoSettings = (directory: string) => ({
  receivers: { otlp: { protocols: { http: ANY_PORT, grpc: ANY_PORT } } },
  exporters: { prometheus: ANY_PORT, file: { path: join(directory, 'telemetry.jsonl') } },
  labels: { tenant: TENANT_ATTRIBUTE },
  alerts: {
    // A whole day arrives at once, and its alerts would crowd out the others.
    burst: 2,
    budgets: [
      { agent: LOOPING_AGENT, usd: 0.5, per: '24h' },
      { agent: 'customer_service', usd: 0.4, per: '24h' },
    ],
  },
  storage: { directory },
  ui: ANY_PORT,
  log: { level: 'error' },
});
