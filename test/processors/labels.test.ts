import { expect, test } from 'vitest';
import { labelAttributes } from '../../src/config/labels.js';
import { parseConfig } from '../../src/config/load.js';
import { makeBoundary } from '../support/boundary.js';
import { logs, recordsOf, traces } from '../support/otlp.js';

const labelsOf = (yaml: string) => labelAttributes(parseConfig(yaml, 'c.yaml', {}).config.labels);

test('labels come after the built-in ones, which can be declared anew', () => {
  expect(labelsOf('labels: { tenant: tenant.id, feature: [app.feature, feature], version: git.sha }')).toEqual({
    version: ['git.sha'],
    environment: ['deployment.environment.name', 'deployment.environment'],
    tenant: ['tenant.id'],
    feature: ['app.feature', 'feature'],
  });
});

test.each([
  ['{ Cost-Center: a }', /labels\.Cost-Center.*snake case/s],
  ['{ __name__: a }', /snake case/],
  ['{ tenant: [] }', /labels\.tenant.*at least one/s],
  ['{ tenant: "tenant.*" }', /no patterns/],
  ['{ tenant: "temp:tenant" }', /never recorded/],
  ['{ tenant: { key: a } }', /an attribute's key/],
])('refuses the labels %s', (labels, message) => {
  expect(() => labelsOf(`labels: ${labels}`)).toThrow(message);
});

function pass(signal, bytes, capture) {
  const boundary = makeBoundary({ capture }, { tenant: 'tenant.id' });
  return recordsOf(signal, boundary.process({ stage: 'raw', signal, bytes }).batch.bytes);
}

test.each([{}, { strict: true }])('a label stays on every kind of record and on the resource, with %o', (capture) => {
  const label = { 'tenant.id': 'Acme Ltd' };
  const records = [{ attributes: label }, { attributes: { ...label, 'gen_ai.operation.name': 'chat' } }];
  const passed = [
    ...pass('traces', traces(records, { resource: label }), capture),
    ...pass('logs', logs(records, { resource: label }), capture),
  ];
  expect(passed).toMatchObject(Array(4).fill({ attributes: label, resource: label }));
});

test('personal data in a label is hashed, so that tenants stay apart, and `drop` wins', () => {
  const bytes = traces(['ann', 'bob', 'ann'].map((name) => ({ attributes: { 'tenant.id': `${name}@example.com` } })));
  const [ann, bob, again] = pass('traces', bytes, {}).map(({ attributes }) => attributes['tenant.id']);
  expect(ann).not.toContain('example');
  expect(ann).not.toBe(bob);
  expect(ann).toBe(again);
  expect(pass('traces', bytes, { drop: ['tenant.*'] })[0].attributes).not.toHaveProperty(['tenant.id']);
});
