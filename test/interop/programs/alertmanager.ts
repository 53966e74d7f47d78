import { execFileSync } from 'node:child_process';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cachedProgram } from './cache.js';
import { go, goBuild } from './go.js';
import { freeAddresses, getJson, type Server, shippedConfig, startServer } from './server.js';

const VERSION = 'v0.35.0';

/** The module lacks the built web page that its code embeds, so a copy is built with an empty page. */
export const alertmanagerProgram = (): Promise<string> =>
  cachedProgram(`alertmanager-${VERSION}`, async (directory) => {
    const download = await go(directory, 'mod', 'download', '-json', `github.com/prometheus/alertmanager@${VERSION}`);
    const source = join(directory, 'source');
    await cp(JSON.parse(download).Dir, source, { recursive: true });
    execFileSync('chmod', ['-R', 'u+w', source]);
    await mkdir(join(source, 'ui/app/dist'));
    await writeFile(join(source, 'ui/app/dist/index.html'), '');
    return goBuild(source, './cmd/alertmanager');
  });

export interface AlertmanagerAlert {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  startsAt: string;
  endsAt: string;
  generatorURL?: string;
}

export interface Alertmanager extends Server {
  url: string;
  /** The alerts that are firing. */
  alerts(): Promise<AlertmanagerAlert[]>;
}

/** Alertmanager on config/alertmanager.yaml, or on the given text. */
export async function startAlertmanager(config?: string): Promise<Alertmanager> {
  const program = await alertmanagerProgram();
  const { web } = await freeAddresses('web');
  const url = `http://${web}`;
  const server = await startServer({
    program,
    args: ['--config.file=alertmanager.yaml', `--web.listen-address=${web}`, '--cluster.listen-address='],
    files: { 'alertmanager.yaml': config ?? (await shippedConfig('alertmanager.yaml')) },
    readyUrl: `${url}/-/ready`,
  });
  return { ...server, url, alerts: () => getJson(`${url}/api/v2/alerts`) };
}
