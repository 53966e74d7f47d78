import { goProgram } from './go.js';
import { getJson, type Server, shippedConfig, startServer } from './server.js';

/** Prometheus 3.16.0 is published as version 0.316.0 of its Go module. Cloud service discovery is left out. */
const program = (name: string): Promise<string> =>
  goProgram(name, `github.com/prometheus/prometheus/cmd/${name}`, 'v0.316.0', '-tags=remove_all_sd');

export const prometheusProgram = (): Promise<string> => program('prometheus');
export const promtoolProgram = (): Promise<string> => program('promtool');

export interface Sample {
  labels: Record<string, string>;
  value: number;
}

export interface Prometheus extends Server {
  url: string;
  query(promql: string): Promise<Sample[]>;
}

export interface PrometheusOptions {
  /** Where to listen. The collector is told this address too, so the caller chooses it. */
  address: string;
  /** `host:port` of the collector's /metrics. */
  collector: string;
  /** `host:port` of Alertmanager. */
  alertmanager: string;
  /** More flags. */
  flags: string[];
}

interface QueryAnswer {
  data: { result: { metric: Record<string, string>; value: [number, string] }[] };
}

/** Prometheus on config/prometheus.yaml and the shipped rules, scraping and evaluating every second. */
export async function startPrometheus({
  address,
  collector,
  alertmanager,
  flags,
}: PrometheusOptions): Promise<Prometheus> {
  const url = `http://${address}`;
  const config = await shippedConfig('prometheus.yaml', {
    'agentcol:8889': collector,
    'alertmanager:9093': alertmanager,
    '_interval: 15s': '_interval: 1s',
  });
  const server = await startServer({
    program: await prometheusProgram(),
    args: ['--config.file=prometheus.yaml', `--web.listen-address=${address}`, ...flags],
    files: { 'prometheus.yaml': config, 'prometheus-rules.yaml': await shippedConfig('prometheus-rules.yaml') },
    readyUrl: `${url}/-/ready`,
  });
  async function query(promql: string): Promise<Sample[]> {
    const { data } = await getJson<QueryAnswer>(`${url}/api/v1/query?${new URLSearchParams({ query: promql })}`);
    return data.result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
  }
  return { ...server, url, query };
}
