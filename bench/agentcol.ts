// The built collector as a process of its own, on its defaults but for the given settings.
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { freeAddresses, type Server, startServer } from '../test/interop/programs/server.js';

const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));

export interface Agentcol extends Server {
  http: string;
  grpc: string;
  uiUrl: string;
  /** The text of /metrics. */
  scrape(): Promise<string>;
}

type Command = [program: string, ...args: string[]];

export interface Settings {
  receivers?: object;
  exporters?: object;
  [block: string]: unknown;
}

/** The command line of this checkout's `agentcol`. */
export const builtCommand = (...nodeFlags: string[]): Command => [process.execPath, ...nodeFlags, MAIN];

export async function startAgentcol(
  settings: Settings,
  [program, ...args]: Command = builtCommand(),
): Promise<Agentcol> {
  const { http, grpc, metrics, ui } = await freeAddresses('http', 'grpc', 'metrics', 'ui');
  const config = {
    ...settings,
    receivers: { ...settings.receivers, otlp: { protocols: { http: { endpoint: http }, grpc: { endpoint: grpc } } } },
    exporters: { ...settings.exporters, prometheus: { endpoint: metrics } },
    ui: { endpoint: ui },
  };
  const uiUrl = `http://${ui}`;
  const server = await startServer({
    program,
    args: [...args, 'run', '--config', 'collector.yaml'],
    files: { 'collector.yaml': stringify(config) },
    readyUrl: `${uiUrl}/readyz`,
  });
  const scrape = async () => (await fetch(`http://${metrics}/metrics`)).text();
  return { ...server, http, grpc, uiUrl, scrape };
}

/** The sum of a metric's series in the text of /metrics. */
export function metricTotal(text: string, name: string): number {
  const samples = text.matchAll(new RegExp(`^${name}(?:\\{.*?\\})? (\\S+)`, 'gm'));
  return Array.from(samples).reduce((sum, sample) => sum + Number(sample[1]), 0);
}

/** From the text of /metrics: whether the ledger has read the whole queue and finished its background work. */
export const isLedgerSettled = (text: string): boolean =>
  ['agentcol_ledger_backlog_bytes', 'agentcol_ledger_unsettled_traces'].every((name) => metricTotal(text, name) === 0);
