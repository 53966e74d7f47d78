import { expect, test } from 'vitest';
import { ATTR, CONTENT } from '../../src/conventions.js';
import { captureNames, loadCapture, SECRETS } from '../support/captures.js';
import { startTestCollector } from '../support/collector.js';
import { SPAN_ID, TRACE_ID, traces } from '../support/otlp.js';

const CAPTURING = {
  processors: { capture: { default: 'SPAN_AND_EVENT' } },
  storage: { retention: { actions: '36500d' } },
};
const LONG = 1790123456789012345n;

const lines = (parts) =>
  parts.map(({ speaker, type, tool, text }) => [speaker, type, tool, text].filter(Boolean).join(' '));
const message = (role, ...parts) => ({ role, parts });
const said = (role, content) => message(role, { type: 'text', content });
const called = (id, args = {}) => message('assistant', { type: 'tool_call', id, name: 'poll', arguments: args });
const answered = (id, response) => message('tool', { type: 'tool_call_response', id, response });
const chat = (input, output) => ({
  [ATTR.kind]: 'model_call',
  [CONTENT.input]: JSON.stringify(input),
  [CONTENT.output]: JSON.stringify(output),
});
const poll = (more = {}) => ({ [ATTR.kind]: 'tool_call', [ATTR.tool]: 'poll', ...more });

/** A run of these actions, one after the other. */
function spansOf(actions) {
  const start = Date.now() - 60_000;
  const spans = actions.map((attributes, index) => ({
    spanId: (index + 1).toString(16).padStart(16, '0'),
    parentSpanId: SPAN_ID,
    start: start + 20 * (index + 1),
    attributes,
  }));
  return [...spans, { start, end: start + 50_000, attributes: { [ATTR.kind]: 'agent', [ATTR.agent]: 'clerk' } }];
}

async function record(actions, options = {}) {
  const collector = await startTestCollector(CAPTURING);
  const spans = spansOf(actions);
  for (let at = 0; at < spans.length; at += 20)
    await collector.send({ body: traces(spans.slice(at, at + 20), options) });
  const get = (path = '') => collector.api(`runs/${TRACE_ID}${path}`);
  await expect.poll(async () => (await get()).actions?.length, { timeout: 60_000 }).toBe(spans.length);
  return { get, ...(await get('/conversation')) };
}

/** What a recording lacks of the instructions, the question, the arguments, the result and the answer. */
const NOT_RECORDED = {
  'adk-js-edge-cases': ['RESULT'],
  'claude-code': ['SYS', 'RESULT'],
  'claude-code-traces': ['SYS'],
  'codex-cli': ['SYS', 'REPLY'],
  // It sends its instructions in traces that nothing ties to the run.
  'gemini-cli': ['SYS'],
  'openllmetry-crewai': ['ARG', 'RESULT'],
};
const SPOKEN_BY = {
  SYS: 'system text',
  USER: 'user text',
  ARG: 'model tool_call',
  RESULT: 'tool tool_result',
  REPLY: 'model text',
};

test.each(captureNames.filter((name) => !name.includes('nocontent')))('%s reads as one conversation', async (name) => {
  const collector = await startTestCollector(CAPTURING);
  for (const request of loadCapture(name).requests) await collector.send(request);
  const expected = Object.keys(SPOKEN_BY).filter((mark) => !NOT_RECORDED[name]?.includes(mark));
  const readAll = async () => {
    const { runs } = await collector.api('runs?since=0');
    return Promise.all(runs.map(async ({ id }) => lines((await collector.api(`runs/${id}/conversation`)).parts)));
  };
  const placesIn = (conversation) =>
    expected.map((mark) =>
      conversation.findIndex((line) => line.startsWith(SPOKEN_BY[mark]) && line.includes(`CANARY_${mark}`)),
    );
  const isWhole = (conversation) => placesIn(conversation).every((place, index, all) => place > (all[index - 1] ?? -1));
  await expect.poll(async () => (await readAll()).some(isWhole), { timeout: 20_000 }).toBe(true);

  for (const conversation of await readAll()) {
    const spoken = conversation.filter((line) => !line.startsWith('model reasoning'));
    expect(spoken).toEqual([...new Set(spoken)]);
    expect(spoken.filter((line) => /^(unknown|\w+ data)|<elided>/.test(line))).toEqual([]);
    if (expected.includes('SYS') && spoken.length > 0) expect(spoken[0]).toMatch(/^system/);
    expect(SECRETS.filter((secret) => conversation.join().includes(secret))).toEqual([]);
  }
});

test.each([
  ['JSON text', (value) => JSON.stringify(value, (_, each) => (each === LONG ? 'LONG' : each)).replace('"LONG"', LONG)],
  ['a structured value', (value) => value],
])('a long number in %s keeps its digits, also where the boundary takes out a thought', async (_, written) => {
  const thought = { type: 'text', content: 'A THOUGHT' };
  const output = [message('assistant', thought, { type: 'tool_call', name: 'poll', arguments: { id: LONG } })];
  const actions = [
    { [ATTR.kind]: 'model_call', [CONTENT.output]: written(output) },
    poll({ [CONTENT.result]: written({ next: LONG }) }),
  ];
  const { parts, get } = await record(actions, { scope: 'gcp.vertex.agent' });
  expect(lines(parts)).toEqual([`model tool_call poll {"id":${LONG}}`, `tool tool_result poll {"next":${LONG}}`]);
  expect((await get()).actions.at(-1).content[0].text).toBe(`{"next":${LONG}}`);
});

test('text that only looks like reasoning stays, and removed reasoning leaves a mark', async () => {
  const question = 'What does <think> mean in a template?';
  const gifts = '[{"type":"thoughtful_gift","name":"scarf"}]';
  const output = message('assistant', { type: 'reasoning', content: 'A THOUGHT' }, { type: 'text', content: gifts });
  const { parts } = await record([chat([said('user', question)], [output])]);
  expect(lines(parts)).toEqual([
    `user text ${question}`,
    'model reasoning [REDACTED:reasoning]',
    `model text ${gifts}`,
  ]);
});

test.each([
  ['the whole history', (history) => history],
  ['only what is new', (history) => history.slice(-1)],
  ['the last three messages', (history) => history.slice(-3)],
])('what really happened three times is there three times, when each call has %s', async (_, sent) => {
  const history = [said('user', 'Wait for it')];
  const actions = ['a', 'b', 'c'].flatMap((id) => {
    const call = chat(sent(history), [called(id)]);
    history.push(called(id), answered(id, 'busy'));
    return [call, poll()];
  });
  const { parts } = await record([...actions, chat(sent(history), [said('assistant', 'I give up')])]);
  const round = ['model tool_call poll {}', 'tool tool_result poll busy'];
  expect(lines(parts)).toEqual(['user text Wait for it', ...round, ...round, ...round, 'model text I give up']);
});

test("a tool whose span has no content takes its arguments and result from the model's messages", async () => {
  const calls = [called('a', { job: 1 }), called('b', { job: 2 })];
  const { get } = await record([
    chat([], calls),
    poll({ [ATTR.toolCallId]: 'b' }),
    poll({ [ATTR.toolCallId]: 'a' }),
    chat([...calls, answered('a', 'one'), answered('b', 'two')], []),
  ]);
  const tools = (await get()).actions.filter(({ kind }) => kind === 'tool_call');
  expect(tools.map(({ preview }) => preview)).toEqual(['{"job":2}', '{"job":1}']);
  const { parts } = await get(`/actions/${tools[0].id}/conversation`);
  expect(lines(parts)).toEqual(['model tool_call poll {"job":2}', 'tool tool_result poll two']);
});

test('a long run is read from its latest calls, and says so', async () => {
  const history = [said('system', 'Be brief'), said('user', 'Read it all')];
  const actions = Array.from({ length: 60 }, (_, page) => {
    const call = chat(history, [called(`c${page}`, { page })]);
    history.push(called(`c${page}`, { page }), answered(`c${page}`, `page ${page}: ${'word '.repeat(1200)}`));
    return [call, poll()];
  });
  const { parts, incomplete } = await record([...actions.flat(), chat(history, [said('assistant', 'Done')])]);
  expect(incomplete).toBe(true);
  const pages = actions.flatMap((_, page) => [`{"page":${page}}`, `page ${page}`]);
  expect(parts.map(({ text }) => text.replace(/: word.*/, ''))).toEqual(['Be brief', 'Read it all', ...pages, 'Done']);
}, 120_000);

test("a token for one service reads nothing of another's part in the run", async () => {
  const token = (name, roles, services) => ({ name, token: `${name}-0123456789abcdef0123456789`, roles, services });
  const tokens = [
    token('all', ['ingest', 'view', 'view_content']),
    token('shop', ['view', 'view_content'], ['shop']),
    token('view', ['view']),
  ];
  const { http, ui } = await startTestCollector({ ...CAPTURING, access: { tokens } });
  const as = (name) => ({ authorization: `Bearer ${tokens.find((each) => each.name === name).token}` });
  const [model, ...own] = spansOf([chat([said('user', 'PRIVATE')], [called('a', { note: 'PRIVATE' })]), poll()]);
  for (const body of [traces([model], { service: 'bank' }), traces(own)])
    await fetch(`${http}/v1/traces`, {
      method: 'POST',
      headers: { ...as('all'), 'content-type': 'application/x-protobuf' },
      body,
    });
  const read = async (name, path) => (await fetch(`${ui}/api/runs/${TRACE_ID}${path}`, { headers: as(name) })).text();
  await expect.poll(async () => JSON.parse(await read('all', '')).actions?.length).toBe(3);

  expect(await read('all', '/conversation')).toContain('PRIVATE');
  const { actions } = JSON.parse(await read('all', ''));
  for (const path of ['', '/conversation', ...actions.map(({ id }) => `/actions/${id}/conversation`)])
    for (const name of ['shop', 'view']) expect(await read(name, path)).not.toContain('PRIVATE');
});
