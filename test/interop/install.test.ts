// The package as a user gets it: installed in another project, with none of the development dependencies.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../../bench/agentcol.js';
import { loadCapture } from '../support/captures.js';
import { followChecklist } from './checklist.js';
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

/** Installs the package in a new project, and gives the directory of that project's commands. */
async function install(location: string) {
  const project = mkdtempSync(join(scratch, 'project-'));
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', location);
  return join(project, 'node_modules/.bin');
}

/** As the README says: run it, point an agent's telemetry at it, then open the page and the metrics. */
async function followReadme(bin: string) {
  const collector = await startAgentcol({}, [join(bin, 'agentcol')]);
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
  await expect.poll(collector.scrape).toMatch(/^agent_/m);
}

describe('installed from a tarball', () => {
  let bin: string;
  beforeAll(async () => {
    bin = await install(await packed());
  }, INSTALL_TIMEOUT_MS);

  test('the demo plays its agents and prints the address of a page that shows them', async () => {
    const demo = spawn(join(bin, 'agentcol'), ['demo'], { cwd: scratch, stdio: ['ignore', 'pipe', 'inherit'] });
    const closed = once(demo, 'close');
    onTestFinished(async () => void (demo.kill('SIGINT') && (await closed)));
    let output = '';
    demo.stdout.on('data', (chunk) => (output += chunk));
    await expect.poll(() => output).toMatch(/^Open http/m);
    const [, url] = /^Open (\S+)/m.exec(output);
    await expect.poll(async () => (await getJson(`${url}/api/summary`)).runs).toBeGreaterThan(0);
  });

  test('it runs, counts a recording and serves its page', () => followReadme(bin));

  test('the production checklist leads to a guarded collector, a delivered alert and a backup that restores', () =>
    followChecklist(bin));
});

test(
  'installed from a git URL, it runs, counts a recording and serves its page',
  async () => followReadme(await install(`git+${pathToFileURL(source)}`)),
  INSTALL_TIMEOUT_MS,
);
