import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.js';

const KEY = `processors: { hash_key: ${'k'.repeat(32)} }`;
const KAFKA = 'exporters: { kafka: { brokers: "a:9092, b:9092" } }';
const EDGE = 'edge: { core: "http://core:4318" }';

test('an edge needs only brokers, a core and the shared key, and sends no content', () => {
  const [kafka] = parseConfig([KEY, KAFKA, EDGE].join('\n')).config.exporters.targets;
  expect(kafka).toMatchObject({ capture: 'NO_CONTENT', brokers: [{ host: 'a' }, { host: 'b' }] });
});

test.each([
  [[KEY, EDGE], /add a kafka exporter/],
  [[KAFKA, EDGE], /processors\.hash_key/],
  [[KEY, KAFKA, EDGE, 'alerts: { budgets: [{ usd: 1 }] }'], /set this on the cores/],
  [[KEY, KAFKA, EDGE, 'storage: { postgres: "postgres://db/a" }'], /keeps no ledger/],
  [['exporters: { kafka: { brokers: [kafka] } }'], /host:port/],
  [['exporters: { kafka: { brokers: "a:1", producer: { required_acks: 1 } } }'], /all replicas/],
])('%j is refused', (lines, message) => {
  expect(() => parseConfig(lines.join('\n'))).toThrow(message);
});

test('brokers from a variable that is unset turn the exporter off', () => {
  for (const brokers of ['"$' + '{env:UNSET:-}"', '["$' + '{env:UNSET:-}"]']) {
    expect(parseConfig(`exporters: { kafka: { brokers: ${brokers} } }`, undefined, {}).config.exporters.off).toEqual([
      'kafka',
    ]);
  }
});
