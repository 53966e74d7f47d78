// Follows the production checklist of docs/deployment.md word for word, but for its addresses and directories.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { temporaryDirectory } from '../support/collector.js';
import { freeAddresses } from './programs/server.js';

const ROOT = join(import.meta.dirname, '../..');

/** The checklist's blocks of code, in order, without their indentation. */
function checklist(replacements: Record<string, string>): string[] {
  const manual = readFileSync(join(ROOT, 'docs/deployment.md'), 'utf8');
  let section = /^## Production checklist$.*?^## /ms.exec(manual)[0].replace(/^ {3}/gm, '');
  section = section.replace(new RegExp(Object.keys(replacements).join('|'), 'g'), (found) => replacements[found]);
  return [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code);
}

async function startWebhook() {
  const received: string[] = [];
  const server = createServer(async (request, response) => {
    received.push(await text(request));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, received };
}

/** `bin` is the directory that holds the `agentcol` command. */
export async function followChecklist(bin: string) {
  const cwd = temporaryDirectory();
  const [data, backups] = [join(cwd, 'data'), join(cwd, 'backups')];
  const webhook = await startWebhook();
  const ports = Object.entries(await freeAddresses('4317', '4318', '4319', '8889'));
  const [secrets, settings, start, check, alert, backUp, ...more] = checklist({
    ...Object.fromEntries(ports.map(([port, address]) => [port, address.split(':')[1]])),
    '0.0.0.0': '127.0.0.1',
    'agents.example.com': '127.0.0.1',
    'https://alerts.example.com': webhook.url,
    '/var/lib/agentcol': data,
    '/backups': backups,
  });
  expect(more).toEqual([]);

  const { cert_file, key_file } = makeCertificate(cwd).files;
  copyFileSync(cert_file, join(cwd, 'server.crt'));
  copyFileSync(key_file, join(cwd, 'server.key'));
  mkdirSync(backups);
  const env = { PATH: bin + delimiter + process.env.PATH, CURL_CA_BUNDLE: cert_file, NODE_EXTRA_CA_CERTS: cert_file };
  const shell = async (script) => (await promisify(execFile)('sh', ['-ec', script], { cwd, env })).stdout;

  async function startCollector() {
    const child = spawn('sh', ['-ec', start], { cwd, env });
    const closed = once(child, 'close');
    onTestFinished(() => void child.kill('SIGKILL'));
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    await expect.poll(() => output).toContain('agentcol is ready.');
    expect(output).not.toContain('Whoever reaches');
    return async () => expect(child.kill('SIGTERM') && (await closed)).toEqual([0, null]);
  }

  for (const [, name, value] of (await shell(`${secrets}env`)).matchAll(/^(\w+_(?:TOKEN|KEY))=(.*)$/gm))
    env[name] = value;
  writeFileSync(join(cwd, 'collector.yaml'), settings);
  const stop = await startCollector();
  expect(await shell(check)).toBe('200\n401\n401\n401\n');
  expect(await shell(alert)).toContain('"paused":true');
  await expect.poll(() => webhook.received.join()).toContain('alert-test');
  await shell(backUp);
  await stop();

  rmSync(data, { recursive: true });
  renameSync(join(backups, readdirSync(backups)[0]), data);
  const stopRestored = await startCollector();
  expect(await shell('agentcol runs --config collector.yaml')).toContain('alert-test');
  await stopRestored();
}
