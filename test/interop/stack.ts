// What docker-compose.yml starts, without Docker: the same programs on the same files, flags and variables.
import { join } from 'node:path';
import { startAlertmanager } from './programs/alertmanager.js';
import { composeServices } from './programs/compose.js';
import { startJaeger } from './programs/jaeger.js';
import { startPrometheus } from './programs/prometheus.js';
import { freeAddresses, shippedConfig, startServer } from './programs/server.js';

const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');
const CONTAINER_PATH = /=\//;

export async function startStack() {
  const services = await composeServices();
  const [jaeger, alertmanager] = await Promise.all([startJaeger(), startAlertmanager()]);
  const at = await freeAddresses('grpc', 'http', 'ui', 'metrics', 'prometheus');
  const hostOf = (url) => new URL(url).host;
  const prometheus = await startPrometheus({
    address: at.prometheus,
    collector: at.metrics,
    alertmanager: hostOf(alertmanager.url),
    flags: services.prometheus.command.filter((flag) => !CONTAINER_PATH.test(flag)),
  });

  const local = (url) =>
    url
      .replace('jaeger:4318', hostOf(jaeger.otlpHttpUrl))
      .replace('prometheus:9090', at.prometheus)
      .replace('alertmanager:9093', hostOf(alertmanager.url));
  const config = await shippedConfig('collector.yaml', {
    '0.0.0.0:4317': at.grpc,
    '0.0.0.0:4318': at.http,
    '0.0.0.0:4319': at.ui,
    '0.0.0.0:8889': at.metrics,
    '/var/lib/agentcol': './data',
  });
  const server = await startServer({
    program: process.execPath,
    args: [MAIN, 'run', '--config', 'collector.yaml'],
    files: { 'collector.yaml': config },
    env: Object.fromEntries(Object.entries(services.agentcol.environment).map(([name, url]) => [name, local(url)])),
    readyUrl: `http://${at.ui}/readyz`,
  });
  const collector = {
    ...server,
    otlpUrl: `http://${at.http}`,
    uiUrl: `http://${at.ui}`,
    dataDirectory: join(server.directory, 'data'),
  };

  async function stop() {
    await collector.stop();
    await Promise.all([jaeger.stop(), prometheus.stop(), alertmanager.stop()]);
  }
  return { collector, jaeger, prometheus, alertmanager, stop };
}
