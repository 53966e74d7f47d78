import { createSecureContext } from 'node:tls';
import { compileRules } from '../alerts/rules/rules.js';
import { checkBudgetLabels } from '../config/alerts.js';
import { type LoadedConfig, loadConfig } from '../config/load.js';
import { checkMetricLabels } from '../config/metrics.js';
import { defaultMode } from '../config/processors.js';
import { type ClientTls, type Endpoint, formatEndpoint, type ServerTls } from '../config/scalars.js';
import type { Config } from '../config/schema.js';
import { SettingError } from '../config/setting-error.js';
import { clientTlsOptions, serverTlsOptions } from '../net/tls.js';
import { compilePolicies } from '../sampling/policy.js';

function serversOf({ receivers, exporters, ui }: Config): [string, { endpoint: Endpoint; tls?: ServerTls }][] {
  const protocols = Object.entries(receivers.otlp.protocols).filter(([, { enabled }]) => enabled);
  return [
    ...protocols.map(([name, settings]): [string, typeof settings] => [`receivers.otlp.protocols.${name}`, settings]),
    ['exporters.prometheus', exporters.prometheus],
    ['ui', ui],
  ];
}

function checkPorts(config: Config): void {
  const users = new Map<string, string>();
  for (const [key, { endpoint }] of serversOf(config)) {
    const address = formatEndpoint(endpoint);
    const other = endpoint.port === 0 ? undefined : users.get(address);
    if (other) throw new SettingError(`${key}.endpoint`, `${other} listens on ${address} too; give each its own port`);
    users.set(address, key);
  }
}

function checkTls(key: string, read: () => ReturnType<typeof clientTlsOptions | typeof serverTlsOptions>): void {
  try {
    const options = read();
    createSecureContext(options);
    if (options.ca?.includes('CERTIFICATE-----') === false) throw new Error('the CA file holds no certificate');
  } catch (cause) {
    const message = `name readable PEM files, with a key that fits the certificate (${(cause as Error).message})`;
    throw new SettingError(`${key}.tls`, message, { cause });
  }
}

function checkCertificates(config: Config): void {
  for (const [key, { tls }] of serversOf(config)) if (tls) checkTls(key, () => serverTlsOptions(tls));
  const clients: [string, ClientTls | undefined][] = [
    ...config.exporters.targets.map((target): [string, ClientTls | undefined] => [
      `exporters.${target.name}`,
      'tls' in target ? target.tls : undefined,
    ]),
    ...config.alerts.notify.map(({ tls }, index): [string, ClientTls | undefined] => [`alerts.notify.${index}`, tls]),
  ];
  for (const [key, tls] of clients) if (tls?.ca_file || tls?.cert_file) checkTls(key, () => clientTlsOptions(tls));
}

/** Loads the configuration, and checks what its schema cannot. */
export async function loadChecked(file: string | undefined): Promise<LoadedConfig> {
  const loaded = await loadConfig(file);
  try {
    checkPorts(loaded.config);
    checkCertificates(loaded.config);
    defaultMode(loaded.config.processors.capture, process.env);
    checkMetricLabels(loaded.config.exporters.prometheus, loaded.config.labels);
    checkBudgetLabels(loaded.config.alerts.budgets, loaded.config.labels);
    await compileRules(loaded.config.alerts.rules, loaded.config.labels);
    await compilePolicies(loaded.config);
  } catch (error) {
    throw loaded.explain(error);
  }
  return loaded;
}
