import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseConfig } from '../config/load.js';
import { play } from '../demo/script.js';
import { demoSettings } from '../demo/settings.js';
import { print, printTable } from './output.js';
import { serve } from './run.js';

export async function demo(): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), 'agentcol-demo-'));
  process.once('exit', () => rmSync(directory, { recursive: true, force: true }));
  // To a collector a hang-up means reload, but a demo must not outlive its terminal.
  process.once('SIGHUP', () => process.exit());
  const { collector, stopped } = await serve(parseConfig(JSON.stringify(demoSettings(directory))));
  const { http = '', ui } = collector.addresses;

  const curtain = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => curtain.abort());
  try {
    const { sights, live } = await play(http, curtain.signal);
    print('The example agents have been played through it. Worth a look:', '');
    printTable(Object.entries(sights).map(([sight, path]) => [`  ${sight}`, `${ui}${path}`]));
    print('', `Open ${ui}`, '', 'Ctrl-C ends the demo and deletes its data.');
    await live;
  } catch (error) {
    if (!curtain.signal.aborted) {
      curtain.abort();
      await collector.close();
      throw error;
    }
  }
  await stopped;
}
