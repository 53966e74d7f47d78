// What survives of spans and log records that are not an agent's, on default settings.
import { describe, expect, it } from 'vitest';
import { makeBoundary, pass } from '../../support/boundary.js';
import { keyValues, logs, plainAttributes, recordsOf, request, traces } from '../../support/otlp.js';

const REMOVED = 'agentcol.content.removed';
const SERVER = 2;
const CLIENT = 3;
const QUESTION = 'is my rash contagious';

/** Also checks that a second collector leaves the record as it is. */
function passTwice(signal, bytes) {
  const once = makeBoundary().process({ stage: 'raw', signal, bytes }).batch.bytes;
  expect(pass(signal, once)).toEqual(recordsOf(signal, once));
  return recordsOf(signal, once)[0];
}
const passSpan = (span, options?) => passTwice('traces', traces([span], options));
const passLog = (log) => passTwice('logs', logs([log]));
const left = (key, value, more = {}) => passSpan({ attributes: { [key]: value, ...more } }).attributes[key];

describe('attributes', () => {
  it('keeps listed keys, ids, numbers and booleans, and lists the rest as removed', () => {
    const stay = {
      'http.request.method': 'GET',
      'http.status_code': 500,
      'server.address': 'shop.example',
      'client.address': '10.1.2.3',
      'code.function.name': 'main.(*Shop).ask',
      'code.function': 'what_is_my_balance',
      'messaging.destination.name': 'my-dead-letter-topic',
      'thread.name': 'Thread-1 (worker)',
      'user.id': 'Ann Lee',
      'enduser.id': 'u1',
      'session.id': 's1',
      'gen_ai.conversation.id': 'c1',
      'basket.items': 3,
      'basket.total': 9.5,
      'basket.is_gift': true,
    };
    const go = { city: 'Oslo', count: '3', tags: ['a'], form: { age: 41 }, 'user.name': 'ann' };
    expect(passSpan({ attributes: { ...stay, ...go } }).attributes).toEqual({ ...stay, [REMOVED]: Object.keys(go) });
  });

  it.each([
    ['db.query.parameter.0', 91000],
    ['db.statement.parameters', "('Oslo',)"],
    ['graphql.variables.salary', 91000],
    ['graphql.document', '{ find(q: "Oslo") { id } }'],
    ['http.request.header.x-age', 41],
    ['http.request.header.referer', ['https://shop.example/?q=Oslo']],
    ['geo.location.lat', 59.9],
    ['url.fragment', 'Oslo'],
    ['messaging.kafka.message.key', 'Oslo'],
    ['aws.s3.key', 'Oslo.pdf'],
    ['http.request.method_original', 'OSLO'],
    ['client.address', 'Oslo'],
    ['user_agent.original', 'Oslo'],
    ['server.port', 'Oslo'],
    ['error.type', 'why-is-my-rash-red'],
    ['messaging.destination.name', '/ask/why-is-my-rash-red'],
    ['http.route', QUESTION],
    ['http.host', QUESTION.replaceAll(' ', '+')],
  ])('removes %s = %j', (key, value) => {
    expect(left(key, value)).toBeUndefined();
  });

  it('hashes an id that is a sentence, so that sessions stay apart', () => {
    const [first, second] = [QUESTION, `${QUESTION} now`].map((id) => left('session.id', id));
    expect(first).toMatch(/^\[REMOVED:\w{16}\]$/);
    expect(second).not.toBe(first);
  });

  it('removes a key that is prose, and does not list it', () => {
    expect(passSpan({ attributes: { [QUESTION]: true, 'retry count': 2 } }).attributes).toEqual({
      'retry count': 2,
      [REMOVED]: ['[text]'],
    });
  });

  it.each(['why_is_my_rash_red', 'hits.divorce-lawyer-near-me', '离婚律师', 'クラミジア', 'ผื่นคัน', 'طفح'])(
    'takes the key %s for prose',
    (key) => {
      const names = { is_first_time_buyer: true, my_cool_counter: 1, größe: 2 };
      expect(passSpan({ attributes: { [key]: 1, ...names } }).attributes).toEqual({ ...names, [REMOVED]: ['[text]'] });
    },
  );

  it.each([
    'クラミジアの検査はどこですか',
    '離婚弁護士を探す',
    '皮疹会传染吗',
    'عندي طفح جلدي',
    'ผื่นติดต่อไหม',
    'why-is-my-rash-red',
  ])('hashes the id %s', (id) => {
    expect(left('session.id', id)).toMatch(/^\[REMOVED:/);
  });

  it.each([
    ['curl/8.5.0', 'curl/8.5.0'],
    ['Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0', undefined],
    [`shop/1.2 ${QUESTION}`, 'shop/1.2'],
  ])('keeps the products of the user agent %s', (sent, expected) => {
    expect(left('user_agent.original', sent)).toBe(expected ?? sent);
  });

  it('keeps the numbers of a trace state, and a severity that is a level', () => {
    expect(passSpan({ traceState: 'ot=th:8;rv:9b8233f7e3a151,who=Greta,q=hiv' }).traceState).toBe(
      'ot=th:8;rv:9b8233f7e3a151',
    );
    expect(['WARN', 'Information', 'Oslo'].map((severityText) => passLog({ severityText }).severityText)).toEqual([
      'WARN',
      'Information',
      undefined,
    ]);
  });
});

describe('URLs', () => {
  it.each([
    ['https://ann:pw@shop.example:8443/kb?q=rash&page=2#top', 'https://shop.example:8443/kb?q=&page='],
    ['https://shop.example/kb?is+my+rash&x=tom&jerry', 'https://shop.example/kb?x='],
    ['https://llm.example/v1beta/models/gemini-2.5-flash:generateContent', undefined],
    ['https://shop.example/api/Orders/42/items/0af76519-16cd-43dd-8448-eb211c80319c', undefined],
    ['https://shop.example/notes/is%20my%20rash/edit', 'https://shop.example/notes/*/edit'],
    ['https://shop.example/notes/why-is-my-rash-red', 'https://shop.example/notes/*'],
    ['https://shop.example/people/Greta_Zorblatt', 'https://shop.example/people/*'],
    ['https://shop.example/cities/oslo/weather', 'https://shop.example/cities/*/weather'],
    ['https://shop.example/search/chlamydia', 'https://shop.example/search/*'],
    ['https://shop.example/n/我想找律师', 'https://shop.example/n/*'],
    ['https://shop.example/n/aXMgbXkgcmFzaCBjb250YWdpb3Vz', 'https://shop.example/n/*'],
    ['http://[::1]:80/', undefined],
    ['http://kb/a/divorce-lawyer-cost/hiv_rash.pdf/gretaZorblatt', 'http://kb/a/*/*/*'],
    ['http://kb/users/greta1985/people/greta-42/_doc/greta', 'http://kb/users/*/people/*/_doc/*'],
    ['http://kb/search/all/chlamydia/91000', 'http://kb/search/all/*/*'],
    ['http://kb/a/is it hay fever/eczema/edit', 'http://kb/a/*/*/edit'],
    ['http://kb/?q=a&why_is_my_rash_red=1', 'http://kb/?q='],
    ['http://kb/.well-known/agent.json', undefined],
    ['http://kb/2.5/orders/ord_42/jquery.js', undefined],
    ['http://kb/helloworld.Greeter/SayHello', undefined],
    ['http://llm/model/anthropic.claude-3-5-sonnet-20240620-v1:0/converse', undefined],
  ])('%s', (sent, expected) => {
    for (const key of ['url.full', 'http.url']) expect(left(key, sent)).toBe(expected ?? sent);
  });

  it.each(['data:text/plain,rash', 'mailto:greta', QUESTION, 'https://is my rash/x'])('removes %s', (sent) => {
    expect(left('url.full', sent)).toBeUndefined();
  });

  it.each([
    ['/kb/why-is-my-rash-red', '/kb/*'],
    ['/wiki/Greta_Zorblatt', '/wiki/*'],
    ['/kb?chlamydia', '/kb'],
    ['GET /ask/{id}', '/ask/{id}'],
    ['/my-wish-list/:id', undefined],
    ['^users/(?P<id>[0-9]+)/$', undefined],
    ['{controller=Home}/{action=Index}/{id?}', undefined],
  ])('tells whether the route %s is a pattern or a requested path', (sent, expected) => {
    expect(left('http.route', sent)).toBe(expected ?? sent);
  });

  it("gives a server's path its route, but not a client's", () => {
    const attributes = {
      'http.route': '/people/:name',
      'url.path': '/people/greta',
      'url.query': 'q=rash',
      'http.target': '/people/greta?q=rash',
      'http.url': 'http://shop/people/greta',
    };
    const span = passSpan({ kind: SERVER, name: 'GET /people/greta?q=rash', attributes });
    expect(span.name).toBe('GET /people/:name?q=');
    expect(span.attributes).toMatchObject({
      'url.path': '/people/:name',
      'url.query': 'q=',
      'http.target': '/people/:name?q=',
      'http.url': 'http://shop/people/:name',
    });
    const outgoing = { 'http.route': '/people/:name', 'url.path': '/kb' };
    expect(passSpan({ kind: CLIENT, attributes: outgoing }).attributes).toEqual(outgoing);
  });
});

describe('statements', () => {
  it.each([
    [
      'sqlite',
      "insert into t values ('it''s red', 41, -1.5e3, x'ff', NULL)",
      'insert into t values (?, ?, -?, ?, NULL)',
    ],
    ['sqlite', 'SELECT "t"."a", "b" FROM "t" WHERE "c" = "rash"', 'SELECT "t"."a", "b" FROM "t" WHERE "c" = ?'],
    ['sqlite', 'insert into t ("q") values ("rash")', 'insert into t ("q") values (?)'],
    ['mysql', 'SELECT `a`, "rash" FROM t1 # Greta', 'SELECT `a`, ? FROM t1'],
    ['postgresql', '/* Greta */ SELECT "a" FROM t WHERE b = $1 -- rash', 'SELECT "a" FROM t WHERE b = $1'],
    ['postgresql', "UPDATE t SET a = $q$it's red$q$, b = E'x'::text", 'UPDATE t SET a = ?, b = ?::text'],
    ['postgresql', 'select o.id from orders o join items i on i.id = o.id where o.n in (%s, %(n)s, :n)', undefined],
    ['mssql', "SELECT TOP 5 [a] FROM t WHERE b = N'rash' AND c = @c", 'SELECT TOP ? [a] FROM t WHERE b = ? AND c = @c'],
    [undefined, "DELETE FROM t WHERE a LIKE '%rash%'", 'DELETE FROM t WHERE a LIKE ?'],
    ['postgresql', "select now() - interval '1' day from t", 'select now() - interval ? day from t'],
    ['sqlite', 'select a from t order by instr("q", "rash")', 'select a from t order by instr("q", ?)'],
    ['sqlite', 'insert into t("a", "b") values (?, ?)', undefined],
    [
      'postgresql',
      'select "a" from t where "b" = "rash" and "c" = "t"."d"',
      'select "a" from t where "b" = ? and "c" = "t"."d"',
    ],
    ['postgresql', 'COPY t FROM stdin;\nGreta\trash', 'COPY t FROM …'],
    // Odd SQL.
    ['sqlite', "insert into t values ('my rash", 'insert into t values ( …'],
    ['sqlite', "insert into t values ('I don't know Greta's rash')", 'insert into t values (? …'],
    ['sqlite', "insert into t values ('the boys' and girls' rash')", 'insert into t values (? …'],
    ['mysql', "insert into t values ('a\\', rash, \\'b')", 'insert into t values ( …'],
    ['postgresql', 'select a /* x /* y */ rash */ from t', 'select …'],
    ['oracle', "select q'[it's red]' from dual", 'select …'],
    ['sqlite', 'select a from t where b = Greta Zorblatt Smith', 'select a from t where b = …'],
    ['sqlite', 'update my address to Elm Road', 'update …'],
    // Other databases.
    ['qdrant', 'delete account for Greta Zorblatt', 'delete'],
    ['redis', 'SET last_question rash', 'SET'],
    ['redis', 'hgetall greta', 'hgetall'],
    [undefined, 'SET last_question rash', 'SET'],
    ['mongodb', '{"find":"people","filter":{"name":"Greta"}}', 'find'],
    ['neo4j', "MATCH (n {name: 'Greta'}) RETURN n", 'MATCH'],
  ])('%s: %s', (system, sent, expected) => {
    expect(left('db.query.text', sent, { 'db.system.name': system ?? null })).toBe(expected ?? sent);
    expect(left('db.statement', sent, { 'db.system': system ?? null })).toBe(expected ?? sent);
  });

  it.each(['HIV test', '{"query":{"match":{"q":"rash"}}}'])('removes %s, which has no command', (sent) => {
    expect(left('db.query.text', sent)).toBeUndefined();
  });
});

describe('messages', () => {
  it.each([
    ['request failed', 'request failed'],
    ['Connection was reset.', 'Connection was reset.'],
    ['retrying after 250ms', 'retrying after 250ms'],
    [`cannot file ticket for: ${QUESTION}`, 'cannot file ticket for: …'],
    ['question: delete account', 'question: …'],
    ['ValueError: invalid value "delete account"', 'ValueError: invalid value …'],
    ['connect ECONNREFUSED 10.0.0.1:80', 'connect ECONNREFUSED …'],
    ['429 RESOURCE_EXHAUSTED. {"q": "rash"}', '429 RESOURCE_EXHAUSTED. …'],
    ['user Greta logged in', 'user …'],
    ['HTTP Request: GET http://kb/a?q=rash "HTTP/1.1 200 OK"', 'HTTP Request: GET http://kb/a?q= "HTTP/1.1 200 OK"'],
    [QUESTION, undefined],
    ['我想找离婚律师', undefined],
  ])('%s', (message, expected) => {
    const events = [{ name: 'exception', attributes: { 'exception.message': message } }];
    const span = passSpan({ status: { code: 2, message }, events });
    const kept = [passLog({ body: message }).body, span.status.message, span.events[0].attributes['exception.message']];
    expect(kept).toEqual([expected, expected, expected]);
  });

  it('takes the line out of a structured body', () => {
    const body = { msg: 'request failed', q: QUESTION };
    expect([body, JSON.stringify(body)].map((each) => passLog({ body: each }).body)).toEqual([body.msg, body.msg]);
    expect(passLog({ body: [QUESTION] }).body).toBeUndefined();
  });

  it('keeps a template that was filled in, and not one that was built from the input', () => {
    const template = 'Shopper {Name} wondered {Question}';
    const values = { Name: 'Greta', Question: QUESTION };
    const body = `Shopper Greta wondered ${QUESTION}`;
    expect(passLog({ body, attributes: { ...values, '{OriginalFormat}': template } }).body).toBe(template);
    expect(passLog({ body: template, attributes: values }).body).toBe(template);
    expect(passSpan({ name: template, attributes: values }).name).toBe(template);
    const built = 'Shopper Greta wondered about {this}';
    expect(JSON.stringify(passLog({ body: built, attributes: { '{OriginalFormat}': built } }))).not.toContain('Greta');
    const [formatted] = pass(
      'logs',
      logs([{ body, attributes: { 'sentry.message.template': 'Shopper %s wondered %s' } }]),
    );
    expect(formatted.body).toBe('Shopper %s wondered %s');
  });

  it.each([
    'Greta asked about chlamydia {id=42}',
    'Greta asked about chlamydia {id:42}',
    'handled {id:chlamydia}',
    'asked is chlamydia contagious? as {id}',
    'asked can i cure chlamydia as {id}',
    '{id} 我有 chlamydia',
  ])('does not take %s for a template', (body) => {
    expect(JSON.stringify(passLog({ body, attributes: { id: 42 } }))).not.toContain('chlamydia');
  });

  it('keeps a template with formats', () => {
    const body = 'Shopper {@Who} was slow when paying: {Ms:0.0000} {Ms,5:N2} {Ms:.2f} {Ms=} {At:yyyy-MM-dd}';
    expect(passLog({ body, attributes: { Who: 1, Ms: 2, At: 3 } }).body).toBe(body);
  });

  it.each([
    ['   at Shop.Ask.Run(String q)'],
    ['   at Shop.Ask.<Go>d__1.MoveNext() in C:\\My Code\\Ask.cs:line 4'],
    ['\tat shop.Ask.run(Ask.java:1) ~[shop.jar:1.0]'],
    ['\tat shop.Ask$$SpringCGLIB$$0.run(<generated>)'],
    ["\tfrom app/views/ask.html.erb:4:in `block in render'"],
    ["app/ask.rb:3:in 'Shop#ask': it's a 'rash' (RuntimeError)", "app/ask.rb:3:in 'Shop#ask'"],
    ['main.(*Shop).ask(0xc00001, {0x16378?, 0x2})', 'main.(*Shop).ask(...)'],
  ])('keeps the frame %s', (frame, expected = frame) => {
    expect(left('exception.stacktrace', `${QUESTION}\n  at home(Greta)\n${frame}`)).toBe(expected);
  });

  it('keeps the frames of a stack trace', () => {
    const frame = '    at ask (/app/shop.js:12:9)';
    expect(left('exception.stacktrace', `Error: ${QUESTION}\n${frame}\n    at http://shop/?q=rash:1:2`)).toBe(frame);
  });
});

describe('names', () => {
  it.each([
    'GET',
    'GET /ask http send',
    'request handler - /users/:id',
    'middleware - jsonParser',
    'middleware - <anonymous>',
    'pg.query:SELECT shop',
    'SELECT shop.orders',
    'shop.v1.Orders/Get',
    'orders publish',
    'render index.html',
    'executing api route (app) /api/[id]',
    'UsersController#show',
    'Load user profile',
    'calculate shipping cost',
    '/helloworld.Greeter/SayHello',
    'GET api/orders/{id}',
    'RSC GET /ask',
    'build component tree',
    'security filterchain before',
    'call_my_custom_llm',
  ])('keeps %s', (name) => {
    expect(passSpan({ name }).name).toBe(name);
  });

  it.each([
    ['search: divorce lawyer near me', {}, 'search: …'],
    ['search chlamydia', {}, 'search …'],
    ['search:chlamydia', {}, 'span'],
    ['Greta logged in', {}, 'span'],
    ['why-is-my-rash-red', {}, 'span'],
    ['cache:divorce_lawyer_near_me', {}, 'span'],
    ['почему_у_меня_сыпь', {}, 'span'],
    ['chat why_is_my_rash_red', { 'gen_ai.operation.name': 'chat' }, 'chat'],
    ['ask(chlamydia)', {}, 'span'],
    ['cache/search/chlamydia', {}, 'span'],
    ['render route (app) /knowledge-base', { 'next.route': '/knowledge-base' }, 'render route (app) /knowledge-base'],
    ['GET wiki/Greta_Zorblatt', {}, 'GET wiki/*'],
    ['GET answers:chlamydia', { 'db.system': 'redis' }, 'GET'],
    ['GET /notes/divorce lawyer', { 'http.route': '/notes/:q', 'http.request.method': 'GET' }, 'GET /notes/:q'],
    ["SELECT a FROM t WHERE b = 'rash'", { 'db.system': 'sqlite' }, 'SELECT a FROM t WHERE b = ?'],
  ])('replaces %s', (name, attributes, expected) => {
    expect(passSpan({ name, attributes }).name).toBe(expected);
  });

  it("treats an event's name as a message", () => {
    const events = ['cache miss', `user asked ${QUESTION}`, QUESTION].map((name) => ({ name }));
    expect(passSpan({ events }).events.map(({ name }) => name)).toEqual(['cache miss', 'user …', 'event']);
  });
});

describe('resources and metrics', () => {
  it('keeps the words and descriptions of a resource, but no prose and no command line', () => {
    const stay = {
      team: 'payments',
      handler: '/users/{id}',
      zone: 'prod-eu-west-blue',
      'os.description': 'Debian GNU/Linux 12 (bookworm)',
      'host.ip': ['10.0.0.1'],
    };
    const go = {
      'process.command_args': ['ask', 'rash'],
      'process.command_line': 'ask',
      note: QUESTION,
      query: 'rash',
      searchTerm: 'rash',
      topic: 'why_is_my_rash_red',
      uri: '/wiki/Greta_Zorblatt',
    };
    for (const scope of ['app', 'gen_ai']) {
      const resource = { ...stay, ...go, 'agentcol.capture.mode': 'SPAN_AND_EVENT' };
      const keys = Object.keys(passSpan({}, { resource, scope }).resource);
      expect(keys).toEqual(['service.name', ...Object.keys(stay), 'agentcol.capture.mode']);
    }
  });

  it("keeps series apart when it removes a data point's text", () => {
    const stay = { type: 'input', state: 'not found', 'jvm.memory.pool.name': 'G1 Eden Space', 'http.route': '/a/:b' };
    const dataPoints = [QUESTION, 'rash', 'rash'].map((query) => ({
      asInt: 1,
      attributes: keyValues({ ...stay, query }),
      exemplars: [{ asInt: 1, filteredAttributes: keyValues({ city: 'Oslo', items: 2 }) }],
    }));
    const points = passTwice('metrics', request('metrics', [{ name: 'asked', sum: { dataPoints } }])).sum.dataPoints;
    const [first, second, third] = points.map(({ attributes }) => plainAttributes(attributes));
    expect(first).toEqual({ ...stay, query: expect.stringMatching(/^\[REMOVED:\w{16}\]$/) });
    expect([second.query === first.query, second.query === third.query]).toEqual([false, true]);
    expect(plainAttributes(points[0].exemplars[0].filteredAttributes)).toEqual({ items: 2 });
  });

  it.each(['account', 'server.address'])('keeps series apart when it finds personal data in the label %s', (key) => {
    const owners = ['ann@example.com', 'bob@example.com', 'ann@example.com'];
    const dataPoints = owners.map((owner) => ({ asInt: 1, attributes: keyValues({ [key]: owner }) }));
    const metric = passTwice(
      'metrics',
      request('metrics', [{ name: 'm', sum: { dataPoints } }], { resource: { [key]: owners[0] } }),
    );
    const [ann, bob, again] = metric.sum.dataPoints.map(({ attributes }) => plainAttributes(attributes)[key]);
    expect(ann).toMatch(/^\[HASH:email:\w{16}\]$/);
    expect([bob === ann, again === ann, metric.resource[key] === ann]).toEqual([false, true, true]);
    expect(passSpan({}, { resource: { [key]: owners[0] } }).resource[key]).toBe('[REDACTED:email]');
  });
});

describe('with content on', () => {
  const span = {
    name: `search: ${QUESTION}`,
    attributes: {
      'url.full': 'http://10.0.0.1/kb?q=rash',
      'db.statement': "select 'rash'",
      note: 'password=Zq7Zq7 rash',
    },
    status: { code: 2, message: `failed: ${QUESTION}` },
    events: [{ name: 'exception', attributes: { 'exception.message': QUESTION } }],
    start: 1,
  };
  const boundary = makeBoundary({ capture: { default: 'SPAN_AND_EVENT' } });
  const open = (signal, bytes) => boundary.process({ stage: 'raw', signal, bytes }).batch;

  it('keeps and marks the content, and narrowing leaves what the defaults would', () => {
    const batch = open('traces', traces([span]));
    expect(recordsOf('traces', batch.bytes)[0]).toMatchObject({
      name: span.name,
      attributes: { 'url.full': span.attributes['url.full'], 'agentcol.content.kept': expect.any(Array) },
    });
    const [narrowed] = recordsOf('traces', boundary.narrow(batch, 'NO_CONTENT').bytes);
    const { 'agentcol.credentials.masked': masked, ...attributes } = narrowed.attributes;
    expect({ ...narrowed, attributes }).toEqual(passSpan(span));
    expect(masked).toEqual(['credential']);
  });

  it('lets it expire after the settings have changed to `redact_only`', () => {
    const batch = open('logs', logs([{ body: `request failed: ${QUESTION}` }]));
    const narrowed = makeBoundary({ capture: { redact_only: true } }).narrow(batch, 'NO_CONTENT');
    expect(recordsOf('logs', narrowed.bytes)[0].body).toBe('request failed: …');
  });

  it('marks nothing where there is no content', () => {
    expect(open('logs', logs([{ body: 'request failed', attributes: { items: 2 } }])).hasContent).toBe(false);
  });
});
