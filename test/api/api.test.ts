import { once } from 'node:events';
import { get as httpGet } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { SHAPES } from '../../src/api/shapes.js';
import { loadCapture } from '../support/captures.js';
import { foundOnDisk, startTestCollector, temporaryDirectory } from '../support/collector.js';
import { get, post } from '../support/receivers.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const CAPTURE = { processors: { capture: { default: 'SPAN_AND_EVENT' } } };

async function record({ http }, ...events) {
  const body = JSON.stringify(events.map((event) => ({ agent_id: 'helper', event_type: 'tool_call', ...event })));
  expect((await post(`${http}/events`, body)).status).toBe(200);
}

async function watch(url: string, headers = {}) {
  const request = httpGet(url, { headers }).on('error', () => {});
  onTestFinished(() => void request.destroy());
  const [response] = await once(request, 'response');
  let text = '';
  response.on('data', (chunk) => (text += chunk)).on('error', () => {});
  return {
    tools: () => Array.from(text.matchAll(/^event: action\ndata: (.*)\n\n/gm), ([, data]) => JSON.parse(data).tool),
    lastId: () => text.match(/(?<=^id: )\d+/gm).at(-1),
    close: () => request.destroy(),
  };
}

test('every answer has the shape that the description gives it', async () => {
  const collector = await startTestCollector({ ...CAPTURE, exporters: { debug: { signals: ['metrics'] } } });
  for (const request of loadCapture('adk-js-customer-service').requests) await collector.send(request);
  await expect.poll(async () => (await collector.api('summary')).runs).toBe(4);
  const [run] = (await collector.api('runs')).runs;
  const action = (await collector.api(`runs/${run.id}`)).actions.find(({ content }) => content.length > 0);
  const paths = {
    summary: 'summary',
    series: 'series?step=5m&by=agent',
    report: 'report',
    breakdown: 'breakdown?by=label.version,model&limit=1',
    runs: 'runs',
    run: `runs/${run.invocation_id}`,
    content: `runs/${run.id}/actions/${action.id}/content`,
    conversation: `runs/${run.id}/conversation`,
    sessions: 'sessions',
    session: `sessions/${encodeURIComponent(run.session_id)}`,
    actions: 'actions',
    status: 'status',
  };
  for (const [shape, path] of Object.entries(paths)) {
    expect([path, SHAPES[shape].safeParse(await collector.api(path)).error]).toEqual([path, undefined]);
  }
  expect((await collector.api('status')).removed).toContainEqual(expect.objectContaining({ detector: 'email' }));

  const description = await collector.api('openapi.json');
  expect(Object.keys(description.paths)).toEqual(
    expect.arrayContaining(['/api/runs/{id}', '/api/alerts', '/api/stream', '/readyz']),
  );
  for (const path of ['summary', 'series', 'report', 'breakdown', 'runs', 'sessions', 'actions', 'stream']) {
    expect(description.paths[`/api/${path}`].get.parameters.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['since', 'error_type', 'label.version', 'label.environment']),
    );
  }
  const references = JSON.stringify(description).match(/(?<="\$ref":")[^"]+/g);
  const known = Object.keys(description.components.schemas).map((name) => `#/components/schemas/${name}`);
  expect(references.filter((reference) => !known.includes(reference))).toEqual([]);
});

test('pages and filters', async () => {
  const collector = await startTestCollector();
  const session = 'a/b.c %é';
  await record(
    collector,
    ...['a', 'b', 'c'].map((name) => ({ tool_name: name, metadata: { run_id: name, session_id: session } })),
  );
  const runIds = async (query) => (await collector.api(`runs?${query}`)).runs.map((run) => run.invocation_id);
  await expect.poll(async () => (await runIds('')).length).toBe(3);
  const { next } = await collector.api('runs?limit=2');
  expect([...(await runIds('limit=2')), ...(await runIds(`cursor=${encodeURIComponent(next)}`))]).toEqual([
    'c',
    'b',
    'a',
  ]);
  expect(await runIds('tool=b&agent=&since=1h')).toEqual(['b']);
  expect(await runIds('until=2020-01-01T00:00:00+01:00')).toEqual([]);
  expect((await collector.api(`sessions/${encodeURIComponent(session)}`)).run_count).toBe(3);
});

test.each([
  ['/api/runs?agnet=a', 400, 'agnet'],
  ['/api/runs?since=yesterday', 400, 'since: write a time'],
  ['/api/runs?since=2027-02-30', 400, 'since: write a time'],
  ['/api/runs?since=1767225600', 400, 'since: write a time'],
  ['/api/runs?limit=0', 400, 'limit'],
  ['/api/runs?cursor=nonsense', 400, 'cursor'],
  ['/api/runs?cursor=1767268800000_4711', 400, 'cursor'],
  ['/api/runs?sort=tokens', 400, 'cost_usd'],
  ['/api/runs?label.tenant=acme', 400, 'label.tenant: no such label; there are version, environment'],
  ['/api/stream?label.tenant=acme', 400, 'no such label'],
  ['/api/breakdown', 400, 'by: name what to group by'],
  ['/api/breakdown?by=label.tenant', 400, 'no such label'],
  ['/api/breakdown?by=modle', 400, 'modle is no dimension'],
  ['/api/breakdown?by=model,model', 400, 'different dimensions'],
  ['/api/breakdown?by=model&sort=1;', 400, 'sort'],
  ['/api/runs?group=provider', 400, 'group: give the `key` of a group as JSON'],
  ['/api/runs?group={"model":1}', 400, 'give the `key` of a group as JSON'],
  ['/api/runs?group={"modle":"a"}', 400, 'modle is no dimension'],
  ['/api/runs/%zz', 400, 'not a valid url'],
  ['/api/runs/missing', 404, 'nothing is recorded'],
  ['/assets/..%2F..%2F..%2Fpackage.json', 404, 'no such path'],
])('%s is a %i', async (path, status, cause) => {
  const answer = await get((await startTestCollector()).ui + path);
  expect([answer.status, JSON.parse(answer.text).error]).toEqual([status, expect.stringContaining(cause)]);
});

test('the stream gives new actions, and resumes after a restart without a gap or a repeat', async () => {
  const first = await startTestCollector();
  await record(first, { tool_name: 'before' });
  await expect.poll(async () => (await first.api('actions')).actions.length).toBe(1);
  const live = await watch(`${first.ui}/api/stream?agent=helper`);
  await record(first, { tool_name: 'one' }, { tool_name: 'other', agent_id: 'other' });
  await expect.poll(live.tools).toEqual(['one']);
  await first.close();

  const second = await startTestCollector({ storage: { directory: first.directory } });
  await record(second, { tool_name: 'two' });
  const resumed = await watch(`${second.ui}/api/stream?agent=helper&after=0`, { 'last-event-id': live.lastId() });
  await record(second, { tool_name: 'three' });
  await expect.poll(resumed.tools).toEqual(['two', 'three']);
});

test('erasing removes whole traces from every file, is logged, and names what it cannot reach', async () => {
  const path = `${temporaryDirectory()}/out.jsonl`;
  const collector = await startTestCollector({ ...CAPTURE, exporters: { file: { path } } });
  const erase = (body) => post(`${collector.ui}/api/erase`, JSON.stringify(body), JSON_TYPE);
  await record(
    collector,
    { metadata: { run_id: 'gone', user_id: 'user-to-erase' } },
    { metadata: { run_id: 'gone', note: 'NOTE_TO_ERASE' } },
    { metadata: { run_id: 'kept', user_id: 'someone-else' } },
  );
  for (const body of [{}, { user: '' }, { user: 'a', session: 'b' }]) expect((await erase(body)).status).toBe(400);
  const answer = SHAPES.erase.parse(JSON.parse((await erase({ user: 'user-to-erase' })).text));
  expect(answer).toMatchObject({ runs: 1, actions: 2, unreachable: [{ name: 'file', address: path }] });
  expect((await collector.api('runs')).runs).toMatchObject([{ invocation_id: 'kept' }]);
  expect(foundOnDisk(collector.directory, ['user-to-erase', 'NOTE_TO_ERASE'])).toEqual([]);
  expect(collector.logged).toContainEqual(expect.objectContaining({ msg: 'data was erased', by: 'user', runs: 1 }));
  expect(JSON.stringify(collector.logged)).not.toContain('user-to-erase');
});

test('one request erases up to 10,000 users and sessions, and one with more erases nothing', async () => {
  const collector = await startTestCollector();
  const erase = async (body) => {
    const { status, text } = await post(`${collector.ui}/api/erase`, JSON.stringify(body), JSON_TYPE);
    return { status, ...JSON.parse(text) };
  };
  const users = Array.from({ length: 9999 }, (_, index) => `user-${index}@example.com`);
  const named = [{ user_id: users[0] }, { user_id: users[9998] }, { session_id: 'hers' }, { user_id: 'hers' }];
  await record(collector, ...named.map((ids, index) => ({ metadata: { run_id: `run-${index}`, ...ids } })));
  for (const [body, status, cause] of [
    [{ users, sessions: ['hers', 'his'] }, 400, 'at most 10000 ids'],
    [{ users: [] }, 400, 'no one is named'],
    [{ users: [users[0], 7] }, 400, 'users.1: write an id as text'],
    [{ users: users[0] }, 400, 'users: write a list'],
    [{ users, session: 'hers' }, 400, 'send {"users"'],
  ]) {
    expect(await erase(body)).toEqual({ status, error: expect.stringContaining(cause) });
  }
  expect(await erase({ users, sessions: ['hers'] })).toMatchObject({ runs: 3, actions: 3, trace_ids: { length: 3 } });
  expect((await collector.api('runs')).runs).toMatchObject([{ invocation_id: 'run-3' }]);
});

test('deep links get the page under a strict policy', async () => {
  const { ui } = await startTestCollector();
  const [home, deep] = await Promise.all([
    get(`${ui}/`),
    get(`${ui}/sessions/a.b%2Fc`, { 'sec-fetch-site': 'cross-site' }),
  ]);
  expect([deep.status, deep.text]).toEqual([200, home.text]);
  const script = await get(ui + /src="([^"]+)"/.exec(deep.text)[1]);
  expect(script.headers).toMatchObject({ 'content-type': 'text/javascript; charset=utf-8' });
  expect(deep.headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(deep.headers['content-security-policy']).not.toContain('unsafe');
});

test('telemetry that is sent to the page is told where to go', async () => {
  const { ui } = await startTestCollector();
  expect(await post(`${ui}/v1/traces`, '')).toMatchObject({
    status: 404,
    text: expect.stringContaining('OTLP/HTTP port'),
  });
});
