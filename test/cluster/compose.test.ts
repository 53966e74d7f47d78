// No Docker engine is needed: Compose resolves the file, and the built program checks the settings that it mounts.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { composeCommand } from '../interop/programs/compose.js';

const run = promisify(execFile);
const SECRETS = ['AGENTCOL_HASH_KEY', 'AGENTCOL_ADMIN_TOKEN', 'AGENTCOL_POSTGRES_PASSWORD'];

test('the compose file gives two edges and two cores valid settings, and publishes on loopback only', async () => {
  const [program, ...args] = await composeCommand();
  const { PATH, HOME } = process.env;
  const env = { PATH, HOME, ...Object.fromEntries(SECRETS.map((name) => [name, randomUUID()])) };
  const file = 'config/cluster/docker-compose.yml';
  const { stdout } = await run(program, [...args, '--file', file, 'config', '--format', 'json'], { env });

  const validated = [];
  for (const [name, { ports = [], volumes = [], environment }] of Object.entries(JSON.parse(stdout).services)) {
    for (const port of ports) expect(port.host_ip).toBe('127.0.0.1');
    for (const { type, source, target } of volumes) {
      if (type === 'bind') expect(existsSync(source), source).toBe(true);
      if (target !== '/etc/agentcol/collector.yaml') continue;
      await run(process.execPath, ['dist/cli/main.js', 'validate', '--config', source], { env: environment });
      validated.push(name);
    }
  }
  expect(validated.sort()).toEqual(['core-1', 'core-2', 'edge-1', 'edge-2']);
});
