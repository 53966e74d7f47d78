import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { composeServices } from './programs/compose.js';
import { promtoolProgram } from './programs/prometheus.js';

const CONFIG = join(import.meta.dirname, '../../config');
const readYaml = (name) => parse(readFileSync(join(CONFIG, name), 'utf8'));

describe('the Prometheus rules', () => {
  test('pass their promtool tests', async () => {
    const args = ['test', 'rules', 'prometheus-rules.test.yaml'];
    expect(execFileSync(await promtoolProgram(), args, { cwd: CONFIG, encoding: 'utf8' })).toContain('SUCCESS');
  });

  test('each have a test in which they fire', () => {
    const rules = readYaml('prometheus-rules.yaml').groups.flatMap((group) => group.rules.map((rule) => rule.alert));
    const checks = readYaml('prometheus-rules.test.yaml').tests.flatMap((each) => each.alert_rule_test);
    const fired = checks.filter((check) => check.exp_alerts.length > 0).map((check) => check.alertname);
    expect(new Set(fired)).toEqual(new Set(rules));
  });
});

describe('docker-compose.yml', () => {
  let services;
  beforeAll(async () => {
    services = Object.values(await composeServices());
  });

  test('publishes on loopback only', () => {
    const hosts = services.flatMap((service) => service.ports.map((port) => port.host_ip));
    expect(new Set(hosts)).toEqual(new Set(['127.0.0.1']));
  });

  test('pins each image to a release', () => {
    const images = services.flatMap((service) => service.image ?? []);
    expect(images).toHaveLength(4);
    for (const image of images) expect(image).toMatch(/:v?\d+\.\d+\.\d+$/);
  });

  test('gives Grafana the dashboard, and Prometheus as its data source', () => {
    const { volumes, environment } = services.find((service) => service.image?.startsWith('grafana/'));
    const target = (name) => volumes.find(({ source }) => source === join(CONFIG, 'grafana', name)).target;
    for (const kind of ['datasources', 'dashboards'])
      expect(dirname(target(`${kind}.yaml`))).toBe(`/etc/grafana/provisioning/${kind}`);
    expect(readYaml('grafana/dashboards.yaml').providers[0].options.path).toBe(dirname(target('dashboard.json')));
    expect(environment.GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH).toBe(target('dashboard.json'));
    expect(readYaml('grafana/datasources.yaml').datasources).toMatchObject([
      { url: 'http://prometheus:9090', jsonData: { timeInterval: readYaml('prometheus.yaml').global.scrape_interval } },
    ]);
  });

  test('mounts files that exist where the commands look for them', () => {
    for (const { volumes, command } of services) {
      for (const { type, source } of volumes) if (type === 'bind') expect(existsSync(source), source).toBe(true);
      const paths = (command ?? []).flatMap((flag) => /=(\/.*)/.exec(flag)?.[1] ?? []);
      expect(volumes.map((volume) => volume.target)).toEqual(expect.arrayContaining(paths));
    }
  });
});
