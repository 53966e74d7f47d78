import { randomUUID } from 'node:crypto';

/** The settings of edges and cores that share a database, and topics of their own. */
export function layout(kafka: { broker: string }, postgres: string) {
  const name = randomUUID();
  const topics = Object.fromEntries(['traces', 'logs', 'metrics'].map((each) => [each, { topic: `${name}-${each}` }]));
  const client = { brokers: [kafka.broker], ...topics };
  const processors = { hash_key: name };
  return {
    edge: (core: { httpUrl: string }, edge = {}) => ({
      processors,
      exporters: { kafka: client },
      edge: { core: core.httpUrl, ...edge },
    }),
    core: (settings = {}) => ({
      processors,
      receivers: { kafka: { ...client, group_id: name } },
      storage: { postgres },
      ...settings,
    }),
  };
}
