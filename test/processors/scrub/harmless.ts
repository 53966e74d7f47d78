// Telemetry in which nothing is sensitive, so that every finding in it is a false one.
import { seededRandom } from '../../../bench/traffic/random.js';

const SENTENCES = [
  'Retried the call after %, then gave up',
  'The card was issued at %',
  'tool call % finished',
  'Updated the phone settings page (%)',
  'GET /api/v2/items/%?page=2 returned 200',
];

export function* harmlessValues(records: number, seed = 1): Generator<[key: string, value: string | number]> {
  const { between, hex, pick, fraction } = seededRandom(seed);
  const digits = (count: number) => Array.from({ length: count }, (_, at) => between(at ? 0 : 1, 9)).join('');
  const base62 = (count: number) =>
    Buffer.from(hex(count * 3), 'hex')
      .toString('base64')
      .replace(/\W/g, '')
      .slice(0, count);
  const version = () => `${between(0, 140)}.${between(0, 30)}.${between(0, 250)}`;
  const epochMs = () => between(1_500_000_000, 2_000_000_000) * 1000 + between(0, 999);
  const kinds: Record<string, () => string | number> = {
    trace_id: () => hex(32),
    ref: () => pick([hex(16), hex(40), hex(64), hex(7), hex(32).toUpperCase()]),
    'session.id': () => [8, 4, 4, 4, 12].map(pick([hex, hex, digits])).join('-'),
    id: () => pick([`chatcmpl-${base62(29)}`, `toolu_01${base62(22)}`, `call_${base62(24)}`, `resp_${hex(48)}`]),
    snowflake: () => `1${digits(pick([17, 18]))}`,
    order: () => `ORD-${between(2020, 2030)}-${digits(between(4, 8))}`,
    created: () => pick([epochMs(), Math.floor(epochMs() / 1000), epochMs() * 1000, `${epochMs()}${digits(6)}`]),
    when: () => pick([new Date(epochMs()).toISOString(), new Date(epochMs()).toUTCString()]),
    logged: () => new Date(epochMs()).toISOString().replace('T', ' ').replace('Z', '+02:00'),
    library: () =>
      pick([`lib@${version()}`, `v${version()}.${between(0, 9)}`, `version ${version()}.1`, `lib==${version()}.4`]),
    'user_agent.original': () =>
      `Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 Chrome/${between(90, 140)}.0.${pick([0, 6099])}.${between(0, 200)} Mobile Safari/537.36`,
    score: () => fraction() * 10 ** between(-3, 6),
    amount: () => `$${between(1, 99_999_999).toLocaleString('en-US')}.${digits(2)}`,
    input_tokens: () => between(1, 2_000_000),
    'k8s.pod.name': () => `agent-${hex(10)}-${hex(5)}`,
    frame: () => `at run (/app/node_modules/@scope/auth/dist/token.js:${between(1, 999)}:${between(1, 99)})`,
  };
  for (let record = 0; record < records; record++) {
    const entries = Object.entries(kinds).map(([key, make]): [string, string | number] => [key, make()]);
    yield* entries;
    yield ['output.value', JSON.stringify(Object.fromEntries(entries))];
    yield ['message', entries.map(([, value]) => pick(SENTENCES).replace('%', () => String(value))).join('. ')];
  }
}
