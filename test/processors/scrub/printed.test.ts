// What coding agents print, and what people write in other languages.
import { describe, expect, it } from 'vitest';
import { filler, harness, PEM } from './harness.js';

const { text, value } = harness();
const json = JSON.stringify;

const base64 = (plain: string): string => Buffer.from(plain).toString('base64');
const RANDOM = filler(40);
const HEX = filler(32, '9f86d081884c7d65');

/** What stands between « and » must be masked, and nothing else, also as a string in JSON with Python's escapes. */
function expectMasked(detector: string, sample: string) {
  const input = sample.replace(/[«»]/g, '');
  const expected = sample.replace(/«.*?»/gs, `[REDACTED:${detector}]`);
  expect(text(input)).toBe(expected);
  expect(text(expected)).toBe(expected);
  const escaped = json({ input }).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  expect(JSON.parse(text(escaped))).toEqual({ input: expected });
}

const PASSWORD_LABELS =
  `Password, 密码, पासवर्ड, Contraseña, كلمة المرور, Mot de passe, পাসওয়ার্ড, Senha, Пароль, ПАРОЛЬ, Kata sandi,
  پاس ورڈ, Passwort, パスワード, संकेतशब्द, Mật khẩu, సంకేతపదం, Şifre, கடவுச்சொல், 비밀번호, รหัสผ่าน, Hasło`.split(/,\s+/);
const PHONE_LABELS =
  `Phone, 手机号, फ़ोन नंबर, Teléfono, رقم الهاتف, Téléphone, ফোন, Telefone, Телефон, Nomor telepon, فون نمبر,
  Telefonnummer, 電話番号, दूरध्वनी, Số điện thoại, ఫోన్, Telefon, தொலைபேசி எண், 전화번호, Cellulare`.split(/,\s+/);

const SAMPLES = {
  credential: [
    ...PASSWORD_LABELS.flatMap((label) => [
      `${label}: «swordfish»`,
      `login=ana ${label}=«x2027y»`,
      `{"${label}": "«abc»"}`,
    ]),
    '数据库密码：«FAKEzh2027x»，谢谢',
    '我的密码是«abc12345»，请登录',
    'Mein Passwort ist «Sommer2027», danke',
    'mi contraseña es «gato1234»',
    'мой пароль «qwerty123»',
    '비밀번호는 «abcd1234» 입니다',
    'パスワードは«abc12345»です',
    'my password is «123456»',
    'The password for the VPN is «Tr0ub4dor&3».',
    '| user | ann |\n| password | «hunter22» |',
    'Password:\n«hunter22»\nThanks',
    'password: «two words»',
    'password: «{abc}»',
    'password: «$ecret1»\nDB_PASSWORD=«$UPERMAN»\npassword=«<hunter>»',
    '{"password": "«{abc}»", "api_key": "«<hunter>»"}',
    'password = «new york»',
    'password: «JzL<j@(+DEP#»',
    'secret = «7{HFRnzE{E}3»',
    'Is it this? "secret": "«abc»"',
    'password: «the quick fox»\npassword: «super secret password»',
    'password: «swordfish»,\nPASSWORD=«Summer(2024)»',
    '[auth]\n  token = «abcdefghijklmnopqrst»',
    'Password for admin: «hunter2»',
    'Пароль от базы данных — «qwerty123»',
    'Zugang zum Portal, Datenbankpasswort: «FAKEde2027x»',
    `TWILIO_AUTH=«${HEX}» COSMOS_PRIMARY_KEY=«${RANDOM}»`,
    `RAILS_SIGNER_KEY=«${filler(128)}»`,
    `{"key": "«${RANDOM}»"}`,
    '     3\tkind: Secret\n     4\tdata:\n     5\t  url: «YWJj»\n     6\ttype: Opaque',
    '     7→- name: DB_PASSWORD\n     8→  value: «abc»',
    'db:\n  password: «correct horse battery staple» # rotate\n  port: 5432',
    'Use password: «blue moon», then log out.',
    'Use password: «blue moon». Then log out.',
    'Use password: «hunter2» and log out',
    'password: «two words» user: ann',
    '[db]\npassword = «two words»\nhost = db',
    'password = «swordfish»',
    'password = «MySecretPassword»',
    '    POSTGRES_PASSWORD: «my_secret_password»',
    'PGPASSWORD=«abc» psql shop',
    'User(name=ann, password=«swordfish»)',
    '{user=ann, password=«swordfish»}',
    'private_key: |\n  «line one\n  line two»\nport: 1',
    'const password = process.env.PASSWORD || "«hunter»";',
    'password = «SecretStr("hunter")»',
    'AZURE_STORAGE_KEY=«FAKEcont02fakefakefakefake==»\nMAILGUN_KEY=«FAKEcont03fakefakefake»\nTZ=Europe/Oslo',
    '{"Env":["RABBITMQ_DEFAULT_PASS=«guest»","ADMIN_PW=«x»","JWT_KEY=«FAKEcont06fakefakefake»","TZ=Europe/Oslo"]}',
    `{"datadogKey": "«${HEX}»", "user": "ann", "pass": "«hunter2»", "pin": "«4821»"}`,
    `Here is the key for staging «${RANDOM}» so keep it`,
    `aws configure set aws_secret_access_key «${filler(18)}/${filler(10)}+${filler(10)}»`,
    `«${HEX}» is my API key`,
    `https://example.com/maps?key=«${RANDOM}»&zoom=3`,
    `令牌是«${RANDOM}»`,
    'machine git.example.com login builder password «swordfish»',
    'machine localhost\n  login ann\n  password «a#1»\ndefault login anonymous password "«two words»"',
    '     1\tmachine example.com\n     2\tlogin ann\n     3\tpassword «swordfish»',
    'db.example.com:5432:orders:reporter:«FAKEpgpass02»\n*:*:*:postgres:«a\\:b»',
    `users:\n- name: ci\n  user:\n    token: «abc.def»\n    client-key-data: «${base64(PEM)}»`,
    'apiVersion: v1\ndata:\n  url: «cG9zdGdyZXM=»\n  tls.crt: "«YQ==»"\nkind: Secret\nmetadata:\n  name: shop',
    'kind: Secret\nstringData:\n  config: |\n    «a b»\n  dsn: «x»\ntype: Opaque\n---\nkind: ConfigMap\ndata:\n  mode: fast',
    'items:\n- data:\n    a: plain\n  kind: ConfigMap\n- data:\n    b: «YQ==»\n  kind: Secret\n- data:\n    c: plain\n',
    'env:\n- value: «abc»\n  name: DB_PASS\n- name: STRIPE_KEY\n  value: "«abc»"\n- name: LOG_LEVEL\n  value: verbose',
  ],
  private_key: [
    `tls «${base64(PEM)}» end`,
    `«${base64(PEM).replace(/.{76}/g, '$&\n')}»`,
    `key«${PEM}»`,
    `I tried «${PEM.replaceAll('RSA', 'OPENSSH')}» today`,
  ],
  api_key: [`I tried https://fake.webhook.office.com/webhookb2/«${HEX}@${HEX}/IncomingWebhook/${HEX}» today`],
  url_password: ['app:«s3cret»@tcp(db:3306)/shop', 'postgres://app:«$ecret»@db/shop'],
  email: [
    'to «name@example.c»...',
    'to «name@exam»… and',
    'to «name@example.c»',
    '邮箱是«fake.li@example.cn»谢谢',
    '«ａｎｎ＠ｅｘａｍｐｌｅ．ｃｏｍ»',
  ],
  card: [
    'カード番号は«４１１１ １１１１ １１１１ １１１１»です',
    '卡号«4242424242424242»到期了',
    '1 2 3 «4111 1111 1111 1111» 4 5 6 7 8 9 10 11 12 13 14 15',
    '101 102 103 104 105 106 107 «4111 1111 1111 1111» 108 109 110 111 112 113 114',
    '1001 1002 1003 «4111 1111 1111 1111» 1004 1005 1006 1007 1008',
    '«4111 1111 1111 1111» 2041 7730 1289 5512 9034 1276',
    '1 2 3 «3782 822463 10005» 4 5 6',
    '«٤١١١١١١١١١١١١١١١»',
    '7 12345678\n«4111 1111 1111 1111» 12 28',
    '«4111 1111 1111 1111» «4012 8888 8888 1881» «5555 5555 5555 4444»',
  ],
  phone: [
    ...PHONE_LABELS.flatMap((label) => [`${label}: «0301234567»`, `{"${label}": "«0301234567»"}`]),
    '제 전화번호는 «010-0000-1234» 입니다',
    '我的手机号是«13800000000»，请回电',
    '電話番号：«０９０－００００－５６７８»',
    'मेरा मोबाइल नंबर «९८७६५४३२१०» है',
    'Meine Handynummer ist «0171/2345678»',
    'Ann, «415-555-0123», Bo, «06 12 34 56 78», Cy, «020 7946 0958», Di, «(11) 91234-5678»',
  ],
  ssn: [
    '주민등록번호 «900101-1000006»',
    '身份证号是«11010519491231002X»。',
    'Meu CPF é «123.456.789-09».',
    'DNI: «12345678Z»',
    'Aadhaar number «2345 6789 0123»',
    'codice fiscale «RSSMRA85T10A562S»',
    'National Insurance number: QQ «12 34 56 C».',
    'numéro de sécurité sociale : «1 85 05 78 006 084 36»',
    'マイナンバーは«１２３４５６７８９０１２»です',
    'СНИЛС «112-233-445 95»',
    '{"passport_number": "«X1234567»"}',
  ],
};

describe.each(Object.entries(SAMPLES))('%s', (detector, samples) => {
  it.each(samples.map((sample, index) => [index, sample]))('masks sample %i', (_, sample) =>
    expectMasked(detector, sample),
  );
});

it.each([
  `password: $DB_PASSWORD\ntoken: $TOKEN\nsecret: \${VAR}\napi_key: {{ var }}\npassword: {password}\ntoken: <your-token>`,
  '{"password": "{db_password}", "api_key": "<API key>", "url": "postgres://app:$PGPASSWORD@db/shop"}',
  'if let token = observerHandle {',
  'def login(user: str, password: str) -> bool:',
  'interface Opts { apiKey: string; retries: number }',
  'const body = { password: form?.password };',
  '"jsonwebtoken": "^9.0.2"',
  'git clone git@github.com:acme/shop.git',
  'background: url(logo@2x.png); npm i left-pad@1.3.0; npx tool@latest...',
  'def f():\n    token = cache[name]\n    password = request.form["password"]\n    secret = new_secret\n',
  'token, err := client.Token(ctx)\nif token == nil {',
  'pub struct Login {\n    password: Option<String>,\n    token: Token,\n}',
  'String password = user.getPassword();\nthis.apiKey = key;\n$password = $_POST["password"];',
  'headers = {"Authorization": "Bearer " + token, "X-Api-Key": api_key}',
  'headers["Authorization"] = f"Bearer {token}"',
  'if kind == "password":\n    return mask(value)',
  "if (token === 'end') return; token = '(';",
  ':param password: Password for the database',
  'PRIMARY_KEY=a1b2c3d4e5f6 sort_key=a1b2c3d4e5f6 STORAGE_KEY=user-settings first_pass=done',
  `{"cache_key":"${HEX}","idempotencyKey":"${HEX}","issue_key":"PROJ-123","s3_key":"a/b1c2.txt","next_page_token":"${RANDOM}"}`,
  '{"secretName":"shop-tls","password_file":"/run/secrets/db","status":"pass","signature":"Answer(question -> answer)"}',
  `commit ${HEX} changed the key; the cache key is ${HEX}; the token's request id ${HEX}`,
  'The key function is getAccessTokenForCurrentUser in src/main/java/com/example/security/TokenService',
  'Bom dia, senhora Lima. Esqueci a senha ontem. 我忘记了密码，怎么办？价格：１２３元',
  'password hashing with argon2id; the password is sha256-hashed; your account as password reset',
  'src/db.py:1204:conn:close:1:2 root:x:0:0:root:/root:/bin/bash',
  '--- PASS: TestHTTP2Server/h2c (0.01s)',
  'passport issued 2021-03-04',
  '4111 1111 1111 1111 2041 7730 1289 5512 9034 1276 1041 773 1289 5512 9034 1276 1204',
])('leaves %s', (sample) => expect(text(sample)).toBe(sample));

it('masks the data of a Kubernetes Secret in JSON', () => {
  const secret = { data: { url: 'YQ==' }, kind: 'Secret', metadata: { name: 'shop' } };
  const masked = { ...secret, data: '[REDACTED:credential]' };
  expect(value(secret)).toEqual(masked);
  expect(text(json(secret))).toBe(json(masked));
  expect(text(json({ ...secret, kind: 'ConfigMap' }))).toContain('YQ==');
});

it('removes a part that declares itself a thought, also outside content', () => {
  const response = (thought: string) =>
    json([{ candidates: [{ content: { parts: [{ text: thought, thought: true }] } }] }]);
  expect(value(response('I should look it up'), 'response_text', 'metadata')).toBe(response('[REDACTED:reasoning]'));
  expect(text('{"reasoning":"Out of stock"}', 'metadata')).toContain('Out of stock');
});

it('finds the longest of many listed phrases, as whole words in any letter case', () => {
  const words = [
    ...Array.from({ length: 5000 }, (_, index) => `client ${index}`),
    'client 7 ltd.',
    'C++',
    '東京',
    'Σοφός',
  ];
  expect(harness({ words }).text('Client\n 7 Ltd. client 4999, client 5000 myclient 1 c++ 在東京都 ΣΟΦΌΣ client')).toBe(
    '# #, client 5000 myclient 1 # 在#都 # client'.replaceAll('#', '[REDACTED:custom]'),
  );
});
