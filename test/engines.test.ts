import { readFileSync } from 'node:fs';
import { minVersion, satisfies } from 'semver';
import { expect, test } from 'vitest';

const read = (file: string) => JSON.parse(readFileSync(new URL(`../${file}`, import.meta.url), 'utf8'));

test('no dependency asks for a newer Node than the oldest that we support', () => {
  const oldest = minVersion(read('package.json').engines.node);
  const excluding = Object.entries(read('package-lock.json').packages)
    .filter(([, { engines }]) => !satisfies(oldest, engines?.node ?? '*'))
    .map(([path, { engines }]) => `${path} needs ${engines.node}`);
  expect(excluding).toEqual([]);
});
