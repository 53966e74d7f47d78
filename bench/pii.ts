// Recall and precision on a labelled set, and false masks on telemetry that holds nothing sensitive.
//   npx tsx bench/pii.ts FILE [--misses]
// FILE has one {text, spans: [{type, start, end}]} a line, with Presidio's types and offsets in UTF-16 units.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { DETECTORS } from '../src/config/redaction.js';
import { harmlessValues } from '../test/processors/scrub/harmless.js';
import { harness } from '../test/processors/scrub/harness.js';
import { recordedValues, withoutPlanted } from '../test/processors/scrub/recorded.js';

interface Span {
  type: string;
  start: number;
  end: number;
}

const DETECTOR_OF: Record<string, string> = {
  CREDIT_CARD: 'card',
  EMAIL_ADDRESS: 'email',
  IBAN_CODE: 'iban',
  US_SSN: 'ssn',
  US_DRIVER_LICENSE: 'ssn',
  IP_ADDRESS: 'ip',
  PHONE_NUMBER: 'phone',
};
const HARMLESS_RECORDS = 20_000;

const { positionals, values: flags } = parseArgs({ allowPositionals: true, options: { misses: { type: 'boolean' } } });
const { text: scrub, value, bytes, found } = harness();

/** Works out from the masked text where each mask lies in the original. */
function maskedSpans(text: string): Span[] {
  const parts = scrub(text).split(/\[REDACTED:(\w+)\]/);
  const source = parts.map((part, index) => (index % 2 ? '(.+?)' : part.replace(/\W/g, '\\$&'))).join('');
  const places = new RegExp(`^${source}$`, 'sd').exec(text)?.indices;
  if (!places) throw new Error('a text changed outside its masks');
  return places.slice(1).map(([start, end] = [0, 0], index) => ({ type: parts[2 * index + 1] as string, start, end }));
}

function measureSet(path: string): void {
  const rows = readFileSync(path, 'utf8').trim().split(/\r?\n/).filter(Boolean);
  const counts = new Map<string, { labelled: number; recalled: number; masks: number; right: number }>();
  const count = (type: string, field: 'labelled' | 'recalled' | 'masks' | 'right'): void => {
    for (const name of [type, 'all']) {
      const row = counts.get(name) ?? { labelled: 0, recalled: 0, masks: 0, right: 0 };
      row[field]++;
      counts.set(name, row);
    }
  };
  for (const row of rows) {
    const { text, spans }: { text: string; spans: Span[] } = JSON.parse(row);
    const masks = maskedSpans(text);
    const labels = spans.flatMap((span) =>
      span.type in DETECTOR_OF ? [{ ...span, type: DETECTOR_OF[span.type] as string }] : [],
    );
    const show = (what: string, { type, start, end }: Span): void => {
      if (flags.misses) console.log(what, type, JSON.stringify(text.slice(Math.max(0, start - 40), end + 20)));
    };
    for (const label of labels) {
      count(label.type, 'labelled');
      const isCovered = masks.some(
        (mask) => mask.type === label.type && mask.start <= label.start && mask.end >= label.end,
      );
      if (isCovered) count(label.type, 'recalled');
      else show('missed', label);
    }
    for (const mask of masks) {
      count(mask.type, 'masks');
      const isRight = labels.some(
        (label) => label.type === mask.type && label.start < mask.end && label.end > mask.start,
      );
      if (isRight) count(mask.type, 'right');
      else show('false', mask);
    }
  }
  console.log(`${rows.length} texts. A label is recalled only if one mask of its type covers all of it.`);
  const share = (part: number, whole: number): number => Number((part / whole).toFixed(3));
  console.table(
    Object.fromEntries(
      [...counts]
        .sort()
        .map(([type, { labelled, recalled, masks, right }]) => [
          type,
          { labelled, recall: share(recalled, labelled), precision: share(right, masks) },
        ]),
    ),
  );
}

function countFalseMasks<Value>(
  name: string,
  values: Iterable<[string, Value]>,
  run: (value: Value, key: string) => unknown,
): void {
  let total = 0;
  let masks = 0;
  for (const [key, item] of values) {
    const result = run(item, key);
    const hits = found.filter((what) => (DETECTORS as readonly string[]).includes(what));
    total++;
    masks += hits.length;
    if (flags.misses && hits.length > 0) console.log('false', key, String(result).match(/.{0,60}\[REDACTED:.{0,30}/gs));
  }
  console.log(`${name}: ${masks} false masks in ${total} values`);
}

if (positionals[0] === undefined) console.log('No labelled set given. Usage: npx tsx bench/pii.ts FILE [--misses]');
else measureSet(positionals[0]);
countFalseMasks('Recordings', recordedValues(), (item, key) => bytes(withoutPlanted(item), key));
countFalseMasks('Made-up telemetry', harmlessValues(HARMLESS_RECORDS), value);
