// The package as a user gets it: installed in another project, with none of the development dependencies.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../../bench/agentcol.js';
import { loadCapture } from '../support/captures.js';
import { getJson } from './programs/server.js';

const ROOT = join(import.meta.dirname, '../..');
const INSTALL_TIMEOUT_MS = 1_200_000;
const scratch = mkdtempSync(join(tmpdir(), 'agentcol-install-'));
const source = join(scratch, 'source');

// Where SQLite has to be compiled, doing so unoptimised saves minutes.
const env = { ...process.env, CFLAGS: '-O0', CXXFLAGS: '-O0' };
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

// A repository of the work tree as it stands, so that changes not yet committed are tested too.
beforeAll(async () => {
  const files = (await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')).split('\0');
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(source, file));
  await run(source, 'git', 'init');
  await run(source, 'git', 'add', '.');
  await run(source, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Test');
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

async function packed() {
  symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
  const output = await run(source, 'npm', 'pack', '--pack-destination', scratch);
  return join(scratch, output.trim().split('\n').at(-1));
}

test.each([
  ['tarball', packed],
  ['git URL', async () => `git+${pathToFileURL(source)}`],
])(
  'installed from a %s, it runs, counts a recording and serves its page',
  async (name, locate) => {
    const project = join(scratch, name);
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{ "private": true }');
    await run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', await locate());

    const collector = await startAgentcol({}, [join(project, 'node_modules/.bin/agentcol')]);
    onTestFinished(collector.stop);
    const { requests, truth } = loadCapture('adk-js-customer-service-json');
    for (const { body, contentType } of requests) {
      const headers = { 'content-type': contentType };
      await fetch(`http://${collector.http}/v1/traces`, { method: 'POST', headers, body });
    }
    await expect
      .poll(() => getJson(`${collector.uiUrl}/api/summary`))
      .toMatchObject({ model_calls: truth.model_calls, input_tokens: truth.input_tokens });
    expect(await (await fetch(collector.uiUrl)).text()).toContain('<script');
  },
  INSTALL_TIMEOUT_MS,
);
