import { describe, expect, it } from 'vitest';
import { harmlessValues } from './harmless.js';
import { filler, harness, JWT, PEM, VENDOR_KEYS } from './harness.js';

const { text, value, found } = harness();

/** What stands between « and » must be masked, and nothing else. */
function expectMasked(detector: string, sample: string) {
  const expected = sample.replace(/«.*?»/gs, `[REDACTED:${detector}]`);
  expect(text(sample.replace(/[«»]/g, ''))).toBe(expected);
  expect(found).toEqual(sample.match(/«/g)?.map(() => detector));
  expect(text(expected)).toBe(expected);
}

const basic = Buffer.from('ann:pw').toString('base64');

const SAMPLES = {
  email: [
    'Write to «ann.lee+shop@mail.example.co.uk».',
    '<«ANN@EXAMPLE.COM»>, «bo@example.org»',
    "«o'brien@example.ie» and '«x@example.com»'",
    'mailto:«josé@münchen.example»',
    '请联系«ann@example.com»谢谢',
    'line\\n«ann@example.com»',
    '«ann\\u0040example.com»',
    'https://example.com/?to=«ann%40example.com»&x=1',
    'https://example.com/?next=%2F%3Fto%3D«ann%2540example.com»',
    '«4155550123@sms.example.com»',
  ],
  card: [
    'Use «4111111111111111».',
    'Use «4111 1111 1111 1111» 12/28',
    'qty 2 «5555-5555-5555-4444», then «3782 822463 10005»',
    '«4111111111111111» «4012888888881881»',
    '«4111\u00a01111\u00a01111\u00a01111»',
    'my card is «500000000009»',
    'card«4111111111111111»',
    'ref_«4111111111111111»',
    'n=«4111+1111+1111+1111»&x=1',
    'n=«4111%201111%201111%201111»&x=1',
  ],
  iban: ['to «GB82WEST12345698765432».', 'to «DE89 3704 0044 0532 0130 00» by Monday', '«gb82west12345698765432»'],
  ssn: ['It is «123-45-6789».', 'SSN: «123456789»', 'social security number «123 45 6789»', 'ssn=«987-65-4321»'],
  phone: [
    'Try «+44 20 7946 0958».',
    'It is Ann. Call me at «41 55 55 01 23» or dial «415 5550 123» after 5 today',
    'Try «+44 20 7946 0958» «(415) 555-0123»',
    'Try «+14155550123» or «(415) 555-0123»',
    'Phone:\n«030 1234567»',
    'call me at «4155550123»',
    'Please call «415-555-0123 ext. 12» today',
    '«020 7946 0958» (office)',
    'tel:«415.555.0123»',
  ],
  ip: [
    'from «203.0.113.7».',
    'http://«10.0.0.12»:8080/x',
    'GET /hosts/«192.168.1.20»/status',
    '«10.0.0.1»-«10.0.0.9»',
    'from «2001:db8::8a2e:370:7334».',
    '[«2001:0db8:0000:0000:0000:ff00:0042:8329»]:443',
    '«fe80::1»%eth0',
  ],
  api_key: [
    ...VENDOR_KEYS.flatMap((key) => [`«${key}»`, `Use «${key}».`]),
    `It is «${'xoxb-'}${'a'.repeat(10)}» and no follow-up`,
    `https://hooks.slack.com/services/«T0000/B0000/${filler(24)}»`,
  ],
  jwt: [`«${JWT}»`, `got «${JWT}». Next`, `/reset/«${JWT}»/go`, `cut «${JWT.slice(0, 30)}»`],
  auth_header: [
    `sent Bearer «${filler(20)}» twice`,
    `sent bearer «abc123»`,
    `sent Basic «${basic}»`,
    `Bearer «${'x'.repeat(30)}»`,
    // Each is just too long, or too odd, to be an ordinary word.
    `We sent bearer «A${'b'.repeat(16)}» and bearer «Abc/def/ghi» and bearer «E-mail» and BEARER «${'x'.repeat(16)}» today`,
  ],
  private_key: [`key:\n«${PEM}»\ndone`, `«${PEM.slice(0, 80)}»`, `KEY=«${PEM.replaceAll('\n', '\\n')}»`],
  url_password: [
    'postgres://app:«s3cret»@db.example.com:5432/x',
    'redis://:«p@ss»@cache:6379',
    'mysql://a:«pa/s#s»@db/x',
    'curl -u ann:«hunter2» https://example.com',
    'amqp://a:«p%40ss»@mq/',
  ],
  credential: [
    'user=ann password=«hunter2» next=1',
    'https://example.com/x?access_token=«abc»&page=2&sig=«a%2Bb%3D»',
    'Server=db;Password=«p,a(ss»;Database=x',
    'Host: x\r\nAuthorization: «Bearer abc»\r\nCookie: «a=1; b=2»\r\nAccept: */*',
    "curl -H 'X-API-Key: «abc»' --password «hunter2» https://example.com",
    'curl -H "Authorization: «Token abc»" https://example.com',
    'export OPENAI_API_KEY="«a b»"',
    "connect(user='ann', password='«it\\'s»', token=«Secret('x')», n=1)",
    'db:\n  password: «swordfish»\n  port: 5432',
    'Invalid API key: «abc123»',
    'my password is «hunter2», thanks',
    'my password is «Ab,c1xyz» and the token is «12345!» ok',
    'mysql -p«hunter2» shop; cd /; mysqldump -p«a.b» shop',
    "Run docker exec db /usr/bin/mysql -u root -p'«a b»' -e 'SELECT 1'",
    'sshpass -p «hunter2» ssh -p 22 db',
    'docker login -u ann -p «hunter2» && redis-cli -h cache -a "«x»" ping',
    'my password is "«open sesame»", thanks',
    'the password is `«Hunter2»`',
    'The password is: «hunter2»',
    '- **Password:** «hunter2»\n- **API key**: «abc123»',
    "CREATE USER a WITH PASSWORD '«x»'; CREATE USER b IDENTIFIED BY '«y»'",
    'password: str = "«abc»"',
    '- name: DB_PASSWORD\n  value: «abc»\n- name: PORT\n  value: 5432',
    '<add key="ApiKey" value="«abc»"/><add key="Mode" value="fast"/>',
    'OPENAI_KEY=«abc»',
    'password=«$ecret» token=«a.b.c» secret=«my_secret» pwd=«?x1» passwd=«self.x9» api_key=«$1,a»',
    'token = «os.getenv("TOKEN", "abc")»',
    'headers["x-api-key"] = "«abc»"',
    'called with "client_secret": "«abc»" and more',
    '<user>ann</user><password>«abc»</password>',
    "[('Accept', 'text/html'), ('Cookie', '«a=1»')]",
    '["run", "--token", "«abc»", "--verbose"]',
    '{"value":"«abc»","name":"Authorization"}',
    '{"city":"Oslo","_auth_prefix_vaf_X-API-Key":"«abc123»"}',
    '{"pass\\u0077ord":"«a\\"b»"}',
    '{"order":1,"password":"«cut of»',
    'lost its start\\",\\"password\\":\\"«abc»\\"}"}',
    'q=%7B%22password%22%3A%22«abc»%22%7D',
  ],
};

describe.each(Object.entries(SAMPLES))('%s', (detector, samples) => {
  it.each(samples.map((sample, index) => [index, sample]))('masks sample %i', (_, sample) =>
    expectMasked(detector, sample),
  );
});

describe('what is not sensitive', () => {
  it.each([
    'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/120.0.0.0 Mobile Safari/537.36',
    'version 1.2.3.4, v1.2.3.4, lib==1.2.3.4, 1.3.6.1.4.1.311, 127.0.0.1',
    'tool call 12345678',
    'card 1767225600009 at 1767225600009',
    '12345678-1234-4234-8234-123456789012',
    '{"at":1767225600009,"score":0.4111111111111111,"span_id":"4111111111111111"}',
    'called on 2026-03-04 12:30:45, phone model 2024-2025',
    'call about order 555-123-4567',
    '{"max_tokens":100,"input_tokens":5,"time_to_first_token":0.3,"has_password":true,"api_key":null,"token":""}',
    '{"properties":{"api_key":{"type":"string","description":"The key"}},"required":["api_key","order"]}',
    'def login(password: str, token: str): pass',
    'SELECT 1 FROM t WHERE token = $1 AND password = ? AND secret = :secret AND api_key = %s AND t.token = u.token',
    'UPDATE users SET password_hash=$2,password_changed_at=now() WHERE (token=@p1)',
    'def connect(password=self.password):',
    'token = read_token()\nsecret = os.getenv("S")\nclient = Client(api_key=api_key, password=self.password)',
    'const token = await getToken(req); use({ apiKey: process.env.OPENAI_API_KEY });',
    "fetch(url, { credentials: 'include' })",
    'export API_KEY=$OPENAI_API_KEY; curl -H "Authorization: Bearer $TOKEN" example.com',
    'Chocolate cookies: 24 pieces. Top secret: 3 ways to win',
    '+@pytest.fixture\n-@app.get("/")',
    'Never ask for a "password":\n- Be kind',
    'mysql -u root -p shop; mysql -uroot -p$PASS; mysql -uroot -p"$PASS"; mysql -u ann -p<password>; mysql -port 3306',
    'find /var/lib/mysql -user mysql -print; mkdir /var/lib/mysql -pv; docker run --name mysql -h db -p3306:3306 x',
    'ssh -p 2222 db; docker run -p 80:80 nginx; redis-cli -p 6379 ping; mysql -u ann | tar -pxf x',
    'chrome 120.0.0.0 on 10.0.0.0/8',
    '{"phone_number_id":"106540352242922"}',
    'The secret: always be kind. Reset your password: click the link. Unexpected token: }',
    'InvalidCredentialsError: Login failed\n    at check (/app/secrets.js:12:3)',
    'arn:aws:secretsmanager:us-east-1:123456789012:secret:prod',
    'Bearer tokens and Basic authentication need a bearer of good news',
    'react@18.2.0 logo@2x.png git@github.com:org/repo.git @ann',
    'std::vector a[1::2] 00:1A:2B:3C:4D:5E 12:30:45',
    'temp: 21C, temp:21, {"temp": 21, "attempt:x": 1}',
    'task-management-system-overview sk-learn-is-a-python-library',
    'http://example.com:8080/a@b PWD=/home/app',
    'C:\\new\\temp\\report.txt costs 100% or %d',
  ])('stays: %s', (sample) => {
    expect(text(sample)).toBe(sample);
    expect(found).toEqual([]);
  });

  it('finds nothing in made-up telemetry', () => {
    for (const [key, item] of harmlessValues(300)) expect(value(item, key)).toBe(item);
  });

  it('leaves addresses alone outside content', () => {
    expect(text('10.0.0.1 2001:db8::1', 'metadata')).toBe('10.0.0.1 2001:db8::1');
  });
});

describe('keys', () => {
  it.each([
    ...['api_key', 'apiKey', 'X-API-Key', 'user:api_key', 'my_credentials_json', 'passwd', 'dbPassword', 'private_key'],
    ...['secret', 'access_token', 'app:token', 'Authorization', 'Proxy-Authorization', 'auth_code', 'code_verifier'],
    ...['sig', 'signature', 'X-Amz-Signature', 'X-Goog-Credential', 'Set-Cookie', 'http.request.header.cookie'],
  ])('%s names a credential', (key) => {
    expect(value('abc', key, 'metadata')).toBe('[REDACTED:credential]');
    expect(value({ [key]: 1234 })).toEqual({ [key]: '[REDACTED:credential]' });
    expect(JSON.parse(text(JSON.stringify({ [key]: { a: [1] }, n: 1 })))).toEqual({
      [key]: '[REDACTED:credential]',
      n: 1,
    });
  });

  it.each([
    'gen_ai.usage.input_tokens',
    'gen_ai.token.type',
    'maxTokens',
    'secretary',
    'author',
    'agentcol.credentials.masked',
  ])('%s does not', (key) => {
    expect(value(500, key)).toBe(500);
    expect(value('input', key)).toBe('input');
  });

  it('gives numbers their context, and keeps JSON valid', () => {
    const record = {
      n: 4111111111111111,
      card: { number: '500000000009' },
      phones: [4155550123],
      ssn: 123456789,
      id: 4155550123,
    };
    const masked = {
      n: '[REDACTED:card]',
      card: { number: '[REDACTED:card]' },
      phones: ['[REDACTED:phone]'],
      ssn: '[REDACTED:ssn]',
    };
    expect(value(record)).toEqual({ ...masked, id: record.id });
    expect(JSON.parse(JSON.parse(text(JSON.stringify(JSON.stringify(record)))))).toEqual({ ...masked, id: record.id });
  });

  it('quotes a masked number inside a string that had no escapes', () => {
    expect(JSON.parse(text('["[4111111111111111]"]'))).toEqual(['["[REDACTED:card]"]']);
  });

  it('scrubs the key itself', () => {
    const { scrubber } = harness();
    expect(scrubber.key('seen.by ann@example.com')).toMatchObject({
      name: 'seen.by [REDACTED:email]',
      findings: ['email'],
    });
    expect(['temp:x', 'state.temp:x', 'attempt:x', 'temp'].map((name) => scrubber.key(name).temp)).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(value({ 'ann@example.com': 1 })).toEqual({ '[REDACTED:email]': 1 });
  });
});

describe('settings', () => {
  it('hashes equal values alike, however they are written, and only under one key', () => {
    const settings = { detectors: { email: 'hash', card: 'Hash' } };
    const hashing = harness(settings);
    const hashed = hashing.text('ann@example.com 4111111111111111');
    expect(hashed).toMatch(/^\[HASH:email:[\da-f]{16}\] \[HASH:card:[\da-f]{16}\]$/);
    expect(hashing.text('Ann\\u0040Example.com 4111-1111-1111-1111')).toBe(hashed);
    expect(hashing.text(hashed)).toBe(hashed);
    expect(hashing.text('bo@example.com 4111111111111111')).not.toBe(hashed);
    expect(harness(settings, { hashKey: Buffer.from('another') }).text('ann@example.com 4111111111111111')).not.toBe(
      hashed,
    );
  });

  it('keeps identities apart', () => {
    const [ann, bo] = ['ann@example.com', 'bo@example.com'].map((id) => value(id, 'user.id', 'identity'));
    expect(ann).toMatch(/^\[HASH:email:/);
    expect(ann).not.toBe(bo);
    expect(value(ann, 'user.id', 'identity')).toBe(ann);
  });

  it('switches one detector off', () => {
    const { text } = harness({ detectors: { email: 'off', credential: false } });
    expect(text(`ann@example.com password=x token=${JWT}`)).toBe('ann@example.com password=x token=[REDACTED:jwt]');
  });

  it("finds the user's keys, words and patterns", () => {
    const { text } = harness({
      keys: ['badge-no'],
      words: ['Project Ærø', 'email'],
      patterns: ['EMP-\\d+', '\\b77\\d\\d\\b'],
    });
    const mask = '[REDACTED:custom]';
    const result = text(
      JSON.stringify({ staffBadgeNo: 7, a: 'é project\nærø, EMP-12 emails ann@example.com', b: [7712, 1] }),
    );
    expect(JSON.parse(result)).toEqual({
      staffBadgeNo: mask,
      a: `é ${mask}, ${mask} emails [REDACTED:email]`,
      b: [mask, 1],
    });
    expect(text(result)).toBe(result);
    for (const gap of [2040, 2047, 2300, 5000]) {
      expect(text(`${' '.repeat(gap)}EMP-${'1'.repeat(400)} EMP-2 ${' '.repeat(3000)}`).trim()).toBe(`${mask} ${mask}`);
    }
  });

  it.each([
    ['(?=x)y', /not RE2 syntax/],
    ['x*', /matches empty text/],
  ])('refuses the pattern %s', (pattern, message) => {
    expect(() => harness({ patterns: [pattern] })).toThrow(message);
  });
});
