// A real web app with an agent inside, through the built collector on its defaults into Jaeger.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../../bench/agentcol.js';
import { startBackend } from '../support/backend.js';
import { foundOnDisk } from '../support/collector.js';
import { recordsOf } from '../support/otlp.js';
import { startJaeger } from './programs/jaeger.js';
import { freeAddresses, startServer } from './programs/server.js';
import { pythonProgram } from './python-venv.js';

const TOPIC = 'dermatology';
const QUESTION = 'I am Greta Zorblatt and my rash is back';
const SAID = [TOPIC, 'Greta', 'Zorblatt', 'rash'];

test("the question is gone, and the route, the SQL's shape and the error's type are there", async () => {
  const [program, jaeger, logBackend] = await Promise.all([pythonProgram(), startJaeger(), startBackend()]);
  onTestFinished(() => jaeger.stop());
  onTestFinished(() => logBackend.close());
  const collector = await startAgentcol({
    exporters: {
      'otlp_http/jaeger': { endpoint: jaeger.otlpHttpUrl, signals: ['traces'] },
      'otlp_http/logs': { endpoint: logBackend.httpUrl, signals: ['logs'] },
    },
  });
  onTestFinished(() => collector.stop());
  const { address } = await freeAddresses('address');
  const app = await startServer({
    program,
    args: [join(import.meta.dirname, 'python/help_desk.py'), address.split(':')[1]],
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.http}`, OTEL_SERVICE_NAME: 'help-desk' },
    readyUrl: `http://${address}/kb`,
  });
  onTestFinished(() => app.stop());

  const ask = async (q: string) => (await fetch(`http://${address}/ask/${TOPIC}?${new URLSearchParams({ q })}`)).status;
  expect([await ask(QUESTION), await ask(`${QUESTION}, it is urgent`)]).toEqual([200, 500]);

  const valuesOf = (tags) => Object.fromEntries(tags.map(({ key, value }) => [key, value]));
  const spans = async () =>
    (await jaeger.traces('help-desk'))
      .flatMap((trace) => trace.spans)
      .map(({ operationName, tags, logs }) => ({
        name: operationName,
        ...valuesOf(tags),
        ...valuesOf(logs.flatMap(({ fields }) => fields)),
      }));
  const route = { name: 'GET /ask/{topic}', 'http.route': '/ask/{topic}' };
  await expect.poll(spans).toEqual(
    expect.arrayContaining(
      [
        { ...route, 'http.status_code': 200, 'http.url': `http://${address}/ask/{topic}?q=` },
        {
          ...route,
          'http.status_code': 500,
          'exception.type': 'ValueError',
          'exception.message': 'cannot file ticket for: …',
          'exception.stacktrace': expect.stringContaining('in open_ticket'),
        },
        { name: 'GET', 'http.url': `http://${address}/kb?q=` },
        { 'db.statement': 'insert into tickets values (?, ?)' },
        { name: 'execute_tool open_ticket' },
      ].map((span) => expect.objectContaining(span)),
    ),
  );
  const lines = () =>
    logBackend.accepted
      .flatMap(({ bytes }) => recordsOf('logs', bytes))
      .map(({ severityText, body }) => `${severityText} ${body}`);
  await expect.poll(lines).toEqual(expect.arrayContaining(['INFO question …', 'ERROR agent failed']));

  const seen = [await jaeger.traces('help-desk'), logBackend.text(), await collector.scrape(), collector.output()];
  expect(SAID.filter((word) => JSON.stringify(seen).includes(word))).toEqual([]);
  expect(foundOnDisk(join(collector.directory, 'data'), SAID)).toEqual([]);
});
