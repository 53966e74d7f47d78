import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { loadCapture, PLANTED } from '../support/captures.js';
import { temporaryDirectory } from '../support/collector.js';
import { traces } from '../support/otlp.js';

const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');
const audit = (...args) => spawnSync(process.execPath, [MAIN, 'audit', ...args], { encoding: 'utf8', env: {} });
const recording = (name) => loadCapture(name).requests.map(({ path }) => path);

function file(name, content) {
  const path = join(temporaryDirectory(), name);
  writeFileSync(path, content);
  return path;
}

it('lists what each attribute holds without a value, and fails', () => {
  const { status, stdout } = audit(...recording('adk-js-customer-service-json'), ...recording('mastra'));
  expect(status).toBe(1);
  expect(stdout).toMatch(/gcp\.vertex\.agent\.tool_call_args +credential +1 +removed/);
  expect(stdout).toContain('0 would be forwarded');
  expect(PLANTED.filter((text) => stdout.includes(text))).toEqual([]);
});

it('says what the configuration would do', () => {
  const config = file(
    'c.yaml',
    'processors: { capture: { default: SPAN_ONLY }, redaction: { detectors: { email: hash, card: off } } }',
  );
  const { findings } = JSON.parse(audit('--json', '--config', config, ...recording('vercel-ai-7')).stdout);
  const fates = findings.filter(({ key }) => key === 'gen_ai.input.messages').map(({ what, fate }) => [what, fate]);
  expect(Object.fromEntries(fates)).toEqual({
    content: 'forwarded',
    card: 'forwarded',
    credential: 'masked',
    email: 'hashed',
    reasoning: 'removed',
    temp: 'removed',
  });
});

it('passes a clean file, and with --forwarded one that the collector would clean', () => {
  expect(audit(file('clean.pb', traces([{ attributes: { 'gen_ai.operation.name': 'chat' } }]))).status).toBe(0);
  expect(audit('--forwarded', ...recording('strands')).status).toBe(0);
});

it('names a file that it cannot read, and still audits the others', () => {
  const { status, stdout, stderr } = audit(file('notes.txt', 'hello'), ...recording('strands'));
  expect(status).toBe(2);
  expect(stderr).toMatch(/notes\.txt: not OTLP/);
  expect(stdout).toContain('system_prompt');
});

const findingsOf = (...args) =>
  JSON.parse(audit('--json', '--forwarded', ...args).stdout).findings.map(({ key, what }) => `${key} ${what}`);
const QUESTION = 'is my parcel in Oslo';

it('reports free text that a setting or a trusted key would let through', () => {
  const attributes = { 'app.note': QUESTION, 'app.plan': 'gold', 'db.statement': "select 'Oslo'" };
  const spans = [{ attributes }, { attributes: { 'agentcol.state.tracked.last': QUESTION } }];
  const path = file('spans.pb', traces(spans, { resource: { 'app.task': QUESTION } }));
  const withCapture = (capture) => findingsOf('--config', file('c.yaml', `processors: { capture: ${capture} }`), path);
  const tracked = 'agentcol.state.tracked.last free text';
  expect(findingsOf(path)).toEqual([tracked]);
  expect(withCapture('{ keep: ["app.*"] }')).toEqual([tracked, 'app.note content', 'app.task content']);
  expect(withCapture('{ redact_only: true }')).toEqual([
    tracked,
    'app.note content',
    'app.task content',
    'db.statement content',
  ]);
});

it('suggests keeping the keys that hold only words which occur in no text', () => {
  const attributes = {
    'app.note': QUESTION,
    'app.plan': 'gold',
    'app.city': 'Oslo',
    'app.query': 'rash',
    token: 'Zq7Zq7',
  };
  const path = file('spans.pb', traces([{ attributes }]));
  const { status, stdout } = audit('--suggest-keep', path);
  expect([status, parse(stdout)]).toEqual([0, { processors: { capture: { keep: ['app.plan'] } } }]);
  expect(findingsOf('--config', file('c.yaml', stdout), path)).toEqual([]);
});
