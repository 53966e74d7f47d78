// Small requests, each after a kind of miscount that users of other tools have reported.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fromJson } from '../../src/otlp/json.js';
import { startLedger } from '../support/ledger.js';

const CASES = join(import.meta.dirname, '../fixtures/cases/numbers');

test.each(readdirSync(CASES))('%s, in both orders and sent twice', async (name) => {
  const read = (file) => readFileSync(join(CASES, name, file));
  const { settings, expect: expected } = JSON.parse(String(read('case.json')));
  const requests = readdirSync(join(CASES, name))
    .sort()
    .flatMap((file) => {
      const [, signal] = /^\d+-(traces|logs)\.json$/.exec(file) ?? [];
      return signal ? { signal, bytes: fromJson(signal, read(file)) } : [];
    });
  for (const order of [requests, requests.toReversed()]) {
    const { ledger, commit, toBatch } = await startLedger({ temporary: true, ...settings });
    for (const request of [...order, ...order]) await commit(request);
    expect(await ledger.summary()).toMatchObject(expected.summary);
    const passed = Buffer.concat(order.map((request) => toBatch(request).bytes));
    expect(expected.absent.filter((text) => passed.includes(text))).toEqual([]);
  }
});
