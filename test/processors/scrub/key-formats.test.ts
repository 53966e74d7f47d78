import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { PREFIXED_KEYS, UNPREFIXED_KEYS } from '../../../src/processors/scrub/detectors/key-formats.js';
import { filler, harness } from './harness.js';

const { text } = harness();
const mixed = (length: number) => filler(length, 'FAKE0fake1Test2');
const hex = (length: number) => filler(length, 'deadbeef00');
const upper = (length: number) => filler(length, 'FAKE2TEST3');

function expectMasked(key: string) {
  for (const use of ['content', 'metadata'] as const)
    expect(text(`I tried ${key} yesterday.`, use), key).toMatch(
      /^I tried \[(?:REDACTED:api_key|BLOB:.*)\] yesterday\.$/,
    );
}

// Written apart from the table, at the lengths that are issued.
it.each([
  ['AB', `SK${mixed(120)}`],
  ['fak8Q', `~${mixed(34)}`],
  ['LT', `AI${mixed(20)}`],
  ['dop_v1_', hex(64)],
  ['v1.0-', `${hex(24)}-${hex(146)}`],
  ['HRKU-', `AA${mixed(58)}`],
  ['fm2_', mixed(120)],
  ['sha256~', mixed(43)],
  ['hf_', filler(34, 'FAKEfakeTest')],
  ['pplx-', mixed(48)],
  ['dapi', hex(32)],
  ['glrt-', mixed(20)],
  ['ATATT3', mixed(186)],
  ['pypi-', `AgEIcHlwaS5vcmc${mixed(70)}`],
  ['rubygems_', hex(48)],
  ['AKCp', mixed(69)],
  ['squ_', hex(40)],
  ['PMAK-', `${hex(24)}-${hex(34)}`],
  ['fake0test1fake.', `atlasv1.${filler(67, 'fake0test1')}`],
  ['pul-', hex(40)],
  ['dp.pt.', mixed(43)],
  ['ops_', `eyJ${mixed(260)}`],
  ['AGE-SECRET-', `KEY-1${upper(58)}`],
  ['pscale_pw_', mixed(43)],
  ['xoxp-', `${'123450000012-'.repeat(3)}${hex(32)}`],
  ['xapp-', `1-${upper(11)}-1234500000123-${hex(64)}`],
  ['SK', hex(32)],
  ['key-', hex(32)],
  [hex(32), '-us21'],
  ['xkeysib-', `${hex(64)}-${mixed(16)}`],
  ['EAAM', mixed(150)],
  ['EAAA', mixed(60)],
  ['shpat_', hex(32)],
  ['ntn_', `12345000001${mixed(35)}`],
  ['lin_api_', mixed(40)],
  ['pat', `${mixed(14)}.${hex(64)}`],
  ['sl.', mixed(135)],
  ['glsa_', `${mixed(32)}_${hex(8)}`],
  ['sntryu_', hex(64)],
  ['NRAK-', upper(27)],
  ['dt0c01.', `${upper(24)}.${upper(64)}`],
])('masks a key that begins with %s', (start, rest) => expectMasked(start + rest));

describe('the scanner reaches every row of the table', () => {
  const rows = [
    ...Object.entries(PREFIXED_KEYS).map(([name, [prefixes, body]]) => ({ name, prefixes: prefixes.split(' '), body })),
    ...Object.entries(UNPREFIXED_KEYS).map(([name, body]) => ({ name, prefixes: [''], body })),
  ];

  it.each(rows)('$name', ({ prefixes, body }) => {
    // The generator knows no look-around, and keys are mostly letters and digits.
    const shape = body.replace(/\(\?[=!][^)]*\)|\\b/g, '').replace(/\[\\w[^\]]*\]|\[A-Za-z\\d[^\]]*\]/g, '[A-Za-z\\d]');
    const bodies = fc
      .noBias(fc.stringMatching(new RegExp(`^${shape}$`)))
      .filter((made) => /\d[a-z]|[a-z]\d/i.test(made));
    for (const prefix of prefixes)
      for (const made of fc.sample(bodies, { seed: 1, numRuns: 3 })) expectMasked(prefix + made);
  });
});

it.each([
  'secret_managerClientConfigurationProviderFactoryBuilder',
  'sk_buff_head_lock_class_key_name',
  'tvly-search-results-for-the-current-user-query',
  'npm_package_devDependencies_typescript',
  'patternMatchingOptions.defaultValue',
])('takes the name %s for no key', (name) => expect(text(name)).toBe(name));
