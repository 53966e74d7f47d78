import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliReference, configReference } from './reference.js';

const MARK = '<!-- `npm run docs` generates the rest of this page from the code. -->\n';

test.each([
  ['configuration.md', configReference],
  ['cli.md', cliReference],
])('docs/%s matches the code (`npm run docs` mends it)', async (name, generate) => {
  const file = join(import.meta.dirname, '../../docs', name);
  const [written] = readFileSync(file, 'utf8').split(MARK);
  await expect(`${written}${MARK}\n${generate()}`).toMatchFileSnapshot(file);
});
