// What coding agents print and people paste, through a collector with content on. The credentials are made up, and are
// put together here so that secret scanners stay quiet.
import { expect, onTestFinished, test } from 'vitest';
import { filler } from './processors/scrub/harness.js';
import { startBackend } from './support/backend.js';
import { foundOnDisk, startTestCollector } from './support/collector.js';
import { logs, traces } from './support/otlp.js';

const fake = (name: string) => `FAKE${name}`;
const base64 = (text: string) => Buffer.from(text).toString('base64');
const mixed = (length: number) => filler(length, 'FAKE0fake1Test2');
const hex = (length: number) => filler(length, 'deadbeef00');
const pem = (kind: string, body: string) =>
  ['BEGIN', 'END'].map((end) => `-----${end} ${kind} KEY-----\n`).join(`${body}\n`);

/** One of each family. The scrubber's own tests try every format. */
const KEYS = [
  ['AK', `IA${filler(16, 'FAKE2TEST3')}`],
  ['AI', `za${mixed(35)}`],
  ['sk-', `ant-api03-${mixed(93)}AA`],
  ['ghp', `_${mixed(36)}`],
  ['dop_v1_', hex(64)],
  ['xoxb', `-${'123450000012-'.repeat(2)}${mixed(24)}`],
  ['https://hooks.slack.com', `/services/TFAKE2TEST/BFAKE2TEST/${mixed(24)}`],
  ['1234500000', `:AA${mixed(33)}`],
  [hex(32), '-us21'],
  [base64('{"alg":"HS256","typ":"JWT"}'), `.${base64('{"sub":"fakes"}')}.${mixed(43)}`],
].map((parts) => parts.join(''));
const VARIABLES = [
  'POSTGRES_PASSWORD',
  'AZURE_STORAGE_KEY',
  'MAILGUN_KEY',
  'RABBITMQ_DEFAULT_PASS',
  'ADMIN_PW',
  'JWT_KEY',
];
const SECRET_DATA = [fake('-k8s-one'), `postgres://app:${fake('-k8s-two')}@db/app`].map(base64);
const CLIENT_KEYS = [pem('EC PRIVATE', mixed(192)), pem('PRIVATE', mixed(64))].map(base64);
const CODE = [
  'const token = observerHandle;',
  'def login(user: str, password: str) -> bool:',
  'interface Options { apiKey: string; }',
  'const values = { password: form?.password };',
  '"jsonwebtoken": "^9.0.2"',
  'git clone git@github.com:acme/shop.git',
  '<img src="logo@2x.png">',
  'npm install left-pad@1.3.0',
];

const CASES = {
  'bare credentials': {
    texts: KEYS.map((key) => `I tried ${key} yesterday and it did not work.`),
    absent: KEYS,
    present: ['yesterday and it did not work'],
  },
  "a container's environment": {
    texts: [
      JSON.stringify({ Env: [...VARIABLES.map((name) => `${name}=${fake('cont01fakefake')}`), 'TZ=Europe/Oslo'] }),
    ],
    absent: [fake('cont01')],
    present: ['TZ=Europe/Oslo'],
  },
  'a Kubernetes Secret and a pod': {
    texts: [
      `kind: Secret\nmetadata:\n  name: shop\ndata:\n  password: ${SECRET_DATA[0]}\n  database-url: ${SECRET_DATA[1]}\n`,
      `env:\n- name: DB_PASSWORD\n  value: ${fake('k8s03')}\n- name: LOG_LEVEL\n  value: verbose\n`,
    ],
    absent: [...SECRET_DATA, fake('k8s03')],
    present: ['value: verbose'],
  },
  'a kubeconfig': {
    texts: [
      `kind: Config\nusers:\n${[
        ...CLIENT_KEYS.map((key) => `client-key-data: ${key}`),
        `token: ${fake('kube01.fakefake')}`,
      ]
        .map((line) => `- name: ops\n  user:\n    ${line}\n`)
        .join('')}`,
    ],
    absent: [...CLIENT_KEYS, fake('kube01')],
    present: ['kind: Config'],
  },
  '.netrc and .pgpass': {
    texts: [
      `machine git.example.com login builder password ${fake('netrc01')}`,
      `db.example.com:5432:orders:reporter:${fake('pgpass02')}`,
    ],
    absent: [fake('netrc01'), fake('pgpass02')],
    present: ['git.example.com'],
  },
  'passwords in other languages': {
    texts: [
      ...['Zugang zum Portal, Passwort: ', 'login=ana senha=', 'пароль: ', '数据库密码：'].map(
        (label) => label + fake('xx2027x'),
      ),
      'Bom dia, senhora Lima',
    ],
    absent: [fake('xx2027x')],
    present: ['senhora Lima'],
  },
  'personal data in other languages': {
    texts: [
      '제 전화번호는 010-0000-1234 입니다',
      '我的手机号是13800000000，请回电',
      '電話番号：090-0000-5678',
      `カード番号は４１１１${' １１１１'.repeat(3)}です`,
      '주민등록번호 900101-1000006',
      '邮箱是fake.li@example.cn谢谢',
      `卡号${'42'.repeat(8)}到期了`,
    ],
    absent: [
      '010-0000-1234',
      '13800000000',
      '090-0000-5678',
      '４１１１ １１１１',
      '900101-1000006',
      'fake.li@',
      '42'.repeat(8),
    ],
    present: ['请回电'],
  },
  'source code without secrets': { texts: [CODE.join('\n')], absent: [], present: CODE },
};

test.each(Object.entries(CASES))('%s', async (_name, { texts, absent, present }) => {
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const collector = await startTestCollector({
    processors: { capture: { default: 'SPAN_AND_EVENT' } },
    exporters: { 'otlp_grpc/backend': { endpoint: backend.grpcUrl } },
  });
  const spans = texts.flatMap((content) => [
    { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.call.result': content },
    { 'gen_ai.input.messages': JSON.stringify([{ role: 'user', parts: [{ type: 'text', content }] }]) },
  ]);
  await collector.send({ body: traces(spans.map((attributes) => ({ attributes }))) });
  await collector.send({ signal: 'logs', body: logs(texts.map((body) => ({ body }))) });
  await expect.poll(() => backend.accepted.length).toBe(2);

  const seen = [backend.text(), await collector.scrape(), JSON.stringify(collector.logged)].join();
  expect(absent.filter((text) => seen.includes(text))).toEqual([]);
  expect(foundOnDisk(collector.directory, absent)).toEqual([]);
  expect(present.filter((text) => !backend.text().includes(text))).toEqual([]);
});
