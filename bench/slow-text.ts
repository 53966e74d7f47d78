// What each kind of text costs the scrubber, as a multiple of what prose costs.
//   npx tsx bench/slow-text.ts [--kilobytes 256] [KIND...]
import { parseArgs } from 'node:util';
import { harness } from '../test/processors/scrub/harness.js';
import { prose } from './traffic/prose.js';
import { seededRandom } from './traffic/random.js';

const ROUNDS = 5;
const LISTED_WORDS = 5000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { kilobytes: { type: 'string', default: '256' } },
});
const size = Number(values.kilobytes) * 1024;
const random = seededRandom(1);
const { between, fraction, hex, pick } = random;

const chat = (): string => `${prose(random, 40, () => `ORD-${hex(8)}`)} `;
/** Without the numbers, addresses and foreign words. */
const sentence = (): string => chat().replace(/\S*[^\sa-zA-Z.,?!]\S*\s/g, '');
const row = (cell: () => unknown, separator: string) => () => `${Array.from({ length: 16 }, cell).join(separator)}\n`;
const name = (): string =>
  Array.from({ length: between(4, 9) }, () => pick([...'abcdefghijklmnopqrstuvwxyz'])).join('');
const listed = (entry: () => string) => ({ words: Array.from({ length: LISTED_WORDS }, entry) });

/** What to repeat until the text is long enough, and the settings. */
const KINDS: Record<string, readonly [piece: () => string, settings?: object]> = {
  prose: [sentence],
  'prose with ids and addresses': [chat],
  'digits with spaces': [() => `${between(0, 9)} `],
  'numbers with spaces': [() => `${between(0, 9999)} `],
  'matrix of integers': [row(() => between(0, 999), ' ')],
  'matrix of four-digit numbers': [row(() => between(1000, 9999), ' ')],
  'matrix of decimals': [row(() => (fraction() - 0.5).toFixed(6), ' ')],
  'CSV of long numbers': [row(() => between(1e6, 1e9), ',')],
  'prose, 5,000 words listed': [sentence, listed(name)],
  'prose, 5,000 phrases listed': [sentence, listed(() => `${pick(['the', 'order', 'your'])} ${name()}`)],
  Chinese: [() => '我的订单还没有到，请帮我查一下：谢谢。'],
  Russian: [() => 'Мой заказ ещё не пришёл, проверьте, пожалуйста. '],
  Hindi: [() => 'मेरा ऑर्डर अभी तक नहीं आया है, कृपया जाँच करें। '],
  'hex dump': [row(() => hex(2), ' ')],
  hashes: [() => `${hex(40)}\n`],
  UUIDs: [() => `${[8, 4, 4, 4, 12].map(hex).join('-')}\n`],
  'log lines': [
    () =>
      `2027-01-02T10:${between(10, 59)}:07Z INFO worker=${between(1, 9)} GET /api/items/${between(1, 1e5)} status=200\n`,
  ],
  'source code': [
    () =>
      `  const ${pick(['token', 'total', 'item'])} = await client.load(request.params[${between(0, 9)}], { retries: 3 });\n`,
  ],
  'JSON records': [() => `{"id":${between(1, 1e5)},"name":"${name()}","tags":["a","b"],"active":true},`],
  'JSON with distinct keys': [() => `{"${name()}":1},`],
  'full-width digits': [() => '１２３４　５６７ '],
};

const subjects = Object.entries(KINDS)
  .filter(([kind]) => kind === 'prose' || positionals.length === 0 || positionals.includes(kind))
  .map(([kind, [piece, settings]]) => {
    const pieces: string[] = [];
    for (let bytes = 0; bytes < size; bytes += Buffer.byteLength(pieces.at(-1) as string)) pieces.push(piece());
    const { scrubber } = harness(settings, { maxValueBytes: Number.POSITIVE_INFINITY });
    return { kind, scrubber, text: Buffer.from(pieces.join('')), nanoseconds: Number.POSITIVE_INFINITY };
  });

// The kinds take turns, and the quickest round of each counts.
for (let round = 0; round < ROUNDS; round++) {
  for (const subject of subjects) {
    const before = process.cpuUsage();
    subject.scrubber.text(subject.text, 0, subject.text.length, 'content', () => {});
    const { user, system } = process.cpuUsage(before);
    subject.nanoseconds = Math.min(subject.nanoseconds, ((user + system) * 1000) / subject.text.length);
  }
}
const base = subjects[0]?.nanoseconds as number;
console.log('| Text | CPU ns a byte | Times prose |\n|---|---|---|');
for (const { kind, nanoseconds } of subjects)
  console.log(`| ${kind} | ${nanoseconds.toFixed(1)} | ${(nanoseconds / base).toFixed(1)} |`);
