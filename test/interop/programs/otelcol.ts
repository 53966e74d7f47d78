import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { cachedProgram } from './cache.js';
import { go, goBuild } from './go.js';
import { type Server, startServer } from './server.js';

export const OTELCOL_VERSION = 'v0.165.0';
/** The same release numbers its stable modules differently. */
const STABLE_VERSION = 'v1.71.0';
const STABLE_MODULE = /\/collector\/(component|confmap)/;

/** The OpenTelemetry Collector, with the components that otelcol/main.go imports. */
export async function otelcolProgram(): Promise<string> {
  const main = await readFile(new URL('otelcol/main.go', import.meta.url), 'utf8');
  const digest = createHash('sha256').update(main).digest('hex').slice(0, 8);
  return cachedProgram(`otelcol-${OTELCOL_VERSION}-${digest}`, async (directory) => {
    const packages = main.match(/(?<=^\t")\S+\/\S+(?="$)/gm) ?? [];
    const pinned = packages.map((name) => `${name}@${STABLE_MODULE.test(name) ? STABLE_VERSION : OTELCOL_VERSION}`);
    await writeFile(join(directory, 'main.go'), main);
    await go(directory, 'mod', 'init', 'programs');
    await go(directory, 'get', ...pinned);
    return goBuild(directory, '.');
  });
}

export interface OtelcolConfig {
  service: object;
  [block: string]: object;
}

/**
 * Starts the Collector without its own metrics, which would take port 8888. `readyUrl` is any HTTP address that the
 * configuration serves, such as that of an OTLP receiver.
 */
export async function startOtelcol(
  config: OtelcolConfig,
  readyUrl: string,
  env?: Record<string, string>,
): Promise<Server> {
  const service = { telemetry: { metrics: { level: 'none' } }, ...config.service };
  const files = { 'otelcol.yaml': stringify({ ...config, service }) };
  return startServer({ program: await otelcolProgram(), args: ['--config=otelcol.yaml'], files, env, readyUrl });
}
