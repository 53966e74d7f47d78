// Renders the chart with the real helm, and runs what it renders as a process in place of a pod.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { helmProgram } from './programs/helm.js';
import { freeAddresses, startServer } from './programs/server.js';

const ROOT = join(import.meta.dirname, '../..');

/** Throws with what helm printed if it fails. Neither `lint` nor `template` asks a cluster. */
export async function helm(args: string[], values: object): Promise<string> {
  return execFileSync(await helmProgram(), [...args, join(ROOT, 'config/helm'), '--values', '-'], {
    input: JSON.stringify(values),
    encoding: 'utf8',
    stdio: 'pipe',
  });
}

export async function renderChart(values: object, release = 'agentcol') {
  const documents = parseAllDocuments(await helm(['template', release], values));
  const objects = documents.map((document) => document.toJS());
  const find = (kind: string, name: string) =>
    objects.find((each) => each.kind === kind && each.metadata.name === name);
  return { objects, find };
}

/**
 * Starts a StatefulSet's collector on the file that it mounts, with free ports and a temporary volume, and waits for
 * its readiness probe. `secret` is the Secret's content, and `hosts` has a local address for each `service:port`.
 */
export async function startPod(chart, name: string, secret: Record<string, string>, hosts = {}) {
  const { containers, volumes } = chart.find('StatefulSet', name).spec.template.spec;
  const [container] = containers;
  const mountPath = (volume) => container.volumeMounts.find((mount) => mount.name === volume).mountPath;
  const { configMap } = volumes.find((volume) => mountPath(volume.name) === '/etc/agentcol');
  const at = await freeAddresses(...container.ports.map((port) => port.name));
  const replacements = [
    ...container.ports.map((port) => [`0.0.0.0:${port.containerPort}`, at[port.name].replace('127.0.0.1', '0.0.0.0')]),
    ...Object.entries(hosts),
    [mountPath('data'), '.'],
  ];
  let config = chart.find('ConfigMap', configMap.name).data['collector.yaml'];
  for (const [inCluster, local] of replacements) {
    if (!config.includes(inCluster)) throw new Error(`the settings of ${name} do not hold ${inCluster}`);
    config = config.replaceAll(inCluster, local);
  }
  const probeUrl = ({ httpGet }) => `http://${at[httpGet.port]}${httpGet.path}`;
  const server = await startServer({
    program: process.execPath,
    args: [join(ROOT, 'dist/cli/main.js'), 'run'],
    files: { 'collector.yaml': config },
    env: { ...secret, AGENTCOL_CONFIG: 'collector.yaml' },
    readyUrl: probeUrl(container.readinessProbe),
  });
  onTestFinished(server.stop);
  return { at, probeUrls: [container.startupProbe, container.livenessProbe, container.readinessProbe].map(probeUrl) };
}
