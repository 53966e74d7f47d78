// biome-ignore-all lint/suspicious/noTemplateCurlyInString: that is the configuration's own syntax
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig, parseConfig } from '../../src/config/load.js';
import { byteSize, duration, endpoint } from '../../src/config/scalars.js';
import { SettingError } from '../../src/config/setting-error.js';
import { temporaryDirectory } from '../support/collector.js';

const parse = (source: string, environment = {}) => parseConfig(source, 'c.yaml', environment).config;

function save(content: string | Buffer) {
  const file = join(temporaryDirectory(), 'saved.yaml');
  writeFileSync(file, content);
  return file;
}

test('an empty file, empty blocks and no file give the defaults, on loopback', async () => {
  const { config } = await loadConfig(undefined, {});
  expect(config.receivers.otlp.protocols).toMatchObject({
    grpc: { endpoint: { host: '127.0.0.1', port: 4317 } },
    http: { endpoint: { host: '127.0.0.1', port: 4318 }, max_request_body_size: 64 * 2 ** 20 },
  });
  expect(parse('# nothing\n')).toEqual(config);
  expect(parse('receivers:\n  otlp:\n    protocols:\n      grpc:\n      http:\nalerts:\n  rules:\n')).toEqual(config);
});

test('the shipped file sends to Jaeger only once its variable is set', async () => {
  const targets = async (environment) => (await loadConfig('collector.yaml', environment)).config.exporters.targets;
  expect(await targets({})).toEqual([]);
  expect(await targets({ AGENTCOL_JAEGER_ENDPOINT: 'http://127.0.0.1:14318' })).toMatchObject([
    { type: 'otlp_http', signals: ['traces'] },
  ]);
});

test("takes the Collector's older names, anchors and blocks without keys", () => {
  const { exporters, processors } = parse(
    'exporters:\n  otlphttp/a: &a { endpoint: http://127.0.0.1:1 }\n  otlp/b: { <<: *a }\n  debug:\nprocessors:\n  capture:\n    services:\n      shop:\n',
  );
  expect(exporters.targets.map(({ type }) => type)).toEqual(['otlp_http', 'otlp_grpc', 'debug']);
  expect(Object.keys(processors.capture.services)).toEqual(['shop']);
});

describe('variables', () => {
  test('stand anywhere in a value, also inside braces', () => {
    const config = parse(
      'ui: { endpoint: ${env:HOST:-127.0.0.1}:${PORT} } # ${env:UNSET}\nstorage: { directory: "$$a$${b}" }',
      { HOST: '', PORT: '99' },
    );
    expect([config.ui.endpoint, config.storage.directory]).toEqual([{ host: '127.0.0.1', port: 99 }, '$a${b}']);
  });

  test('take the type that their key needs', () => {
    const config = parse(
      'workers: ${env:N}\nprocessors:\n  hash_key: ${env:KEY}\n  capture: { strict: ${env:ON}, keep: ${env:LIST} }\nstorage: { directory: 007 }',
      { N: '2', KEY: '01234567890123456789', ON: 'true', LIST: '[a, b]' },
    );
    expect(config).toMatchObject({
      workers: 2,
      processors: { hash_key: '01234567890123456789', capture: { strict: true, keep: ['a', 'b'] } },
      storage: { directory: '007' },
    });
  });

  test('cannot add keys, and are not expanded twice', () => {
    const value = 'x\nworkers: 3 # ${env:A}';
    expect(parse('storage:\n  directory: ${env:A}', { A: value })).toMatchObject({
      storage: { directory: value },
      workers: 'auto',
    });
  });

  test('can be files', () => {
    expect(parse(`storage: { directory: \${file:${save('kept\n')}} }`).storage.directory).toBe('kept');
  });
});

test.each([
  ['ui:\n  endpont: x', 'c.yaml:2: ui.endpont: unknown key; did you mean endpoint?'],
  ['constructor: {}', 'c.yaml:1: constructor: unknown key'],
  ['storage: { directory: ~/data }', 'c.yaml:1: storage.directory: only a shell expands ~'],
  ['Storage: {}', 'c.yaml:1: Storage: unknown key; did you mean storage?'],
  ['ui:\n  colour: red', 'unknown key; remove it, or use one of endpoint, tls'],
  [
    'exporters:\n  otlp/a:\n    endpoint: a:1\n    signal: [logs]',
    'c.yaml:4: exporters.otlp/a.signal: unknown key; did you mean signals?',
  ],
  ['\nservice:\n  pipelines: {}', 'c.yaml:2: service: agentcol has no pipelines'],
  ['processors:\n  batch/2:', 'c.yaml:2: processors.batch/2: the queue on disk batches'],
  ['storage:\n  retention:\n    content: 24', 'c.yaml:3: storage.retention.content: write a duration with its unit'],
  ['ui: { endpoint: http://localhost:1 }', 'c.yaml:1: ui.endpoint: write host:port without a scheme'],
  ['processors: { capture: { default: SECRET } }', 'processors.capture.default: write one of NO_CONTENT'],
  [
    'alerts:\n  rules:\n    - name: A\n      when: x\n    - name: B',
    'c.yaml:5: alerts.rules.1.when: this key is required',
  ],
  ['alerts:\n  rules: SECRET', 'c.yaml:2: alerts.rules: write a list here'],
  ['ui:\n  endpoint: 0.0.0.0:4319', 'c.yaml:2: ui.endpoint: beyond loopback the page and the API need a token'],
  [
    'access:\n  tokens:\n    - { name: a, token: SECRET, roles: [view] }',
    'c.yaml:3: access.tokens.0.token: write at least 16 characters',
  ],
  [
    'access:\n  tokens:\n    - { name: a, token: ${env:T:-}, roles: [ingest] }',
    'access.tokens.0.token: give the token',
  ],
  ['ui:\n  endpoint: ${env:UNSET}', 'c.yaml:2: the variable UNSET is not set'],
  ['ui:\n  endpoint: ${vault:SECRET}', 'c.yaml:2: write ${env:NAME}'],
  ['ui:\n\tendpoint: SECRET', 'c.yaml:2: not valid YAML: indent with spaces'],
  ['# old Mac\rui:\r  endpoint:\u00a0SECRET', 'c.yaml:3: replace the no-break space'],
  ['ui: {}\nui: {}', 'c.yaml:2: not valid YAML: this key stands twice'],
  ['ui: "a" SECRET', 'c.yaml:1: not valid YAML'],
  ['processors:\n  hash_key: *SECRET', 'c.yaml:2: not valid YAML: put a value that starts with * in quotes'],
  ['SECRET', 'c.yaml: write a block of keys here'],
])('%j is refused with its line and a remedy', (source, message) => {
  expect(() => parse(source)).toThrow(message);
  expect(() => parse(source)).not.toThrow('SECRET');
});

test('reports every problem at once, in the order of the file', () => {
  expect(() => parse('workers: many\nui: { endpoint: x }')).toThrow(/^c.yaml:1: workers.*\nc.yaml:2: ui.endpoint.*$/);
});

test('one fault gives one message', () => {
  expect(() => parse('ui: { endpoint: x }')).toThrow(/^[^\n]*$/);
});

test('gives a fault that shows later its line', () => {
  const { explain } = parseConfig('exporters:\n  file/a.b:\n    path: x\n', 'c.yaml', {});
  expect(explain(new SettingError('exporters.file/a.b.path', 'no')).message).toBe(
    'c.yaml:3: exporters.file/a.b.path: no',
  );
  expect(explain(new SettingError('ui.endpoint', 'no')).message).toBe('c.yaml: ui.endpoint: no');
});

test('reads a file as Windows saves it, and names another encoding', async () => {
  const source = '\ufeff\r\nstorage:\r\n\r\n  directory: données\r\nlog: { level: WARN }\r\n';
  expect((await loadConfig(save(source))).config).toMatchObject({
    storage: { directory: 'données' },
    log: { level: 'warn' },
  });
  await expect(loadConfig(save(Buffer.from(source, 'utf16le')))).rejects.toThrow('save it as UTF-8');
  await expect(loadConfig('missing.yaml')).rejects.toThrow('missing.yaml: there is no such file');
});

test('scalars', () => {
  expect(['250ms', '1h30m', '1.5s', '90D', 0].map((text) => duration.parse(text))).toEqual([
    250, 5.4e6, 1500, 7.776e9, 0,
  ]);
  expect([42, '1KiB', '1.5 MB', '2gib'].map((text) => byteSize.parse(text))).toEqual([42, 1024, 1.5e6, 2 ** 31]);
  expect(['[::1]:0', ':80'].map((text) => endpoint.parse(text))).toEqual([
    { host: '::1', port: 0 },
    { host: '0.0.0.0', port: 80 },
  ]);
  for (const text of ['', '-1s', '5', '1s x', '1y']) expect(duration.safeParse(text).success).toBe(false);
  for (const text of [4317, 'a:65536', '::1:80']) expect(endpoint.safeParse(text).success).toBe(false);
});
