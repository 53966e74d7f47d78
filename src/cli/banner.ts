import type { Collector } from '../collector.js';
import { needsToken } from '../config/access.js';
import { isLoopback } from '../config/scalars.js';
import type { Config } from '../config/schema.js';
import { adminTokenFile } from '../net/admin-token.js';
import { print, printTable } from './output.js';

type Addresses = Collector['addresses'];

function variablesOf({ access }: Config, { http, grpc }: Addresses): string[] {
  return [
    `OTEL_EXPORTER_OTLP_ENDPOINT=${http ?? grpc}`,
    `OTEL_EXPORTER_OTLP_PROTOCOL=${http ? 'http/protobuf' : 'grpc'}`,
    'OTEL_SERVICE_NAME=my-agent',
    ...(needsToken(access.tokens, 'senders') ? ['OTEL_EXPORTER_OTLP_HEADERS=x-api-key=YOUR_INGEST_TOKEN'] : []),
  ];
}

function notesOf({ receivers, access, exporters, storage }: Config, { ui }: Addresses): string[] {
  const notes = exporters.off.map((name) => `The exporter ${name} is off: it has no destination.`);
  const isExposed = Object.values(receivers.otlp.protocols).some(
    ({ enabled, endpoint }) => enabled && !isLoopback(endpoint.host),
  );
  if (isExposed && !needsToken(access.tokens, 'senders')) {
    notes.push(
      'Whoever reaches the OTLP ports may send. A token with the role ingest, under access.tokens, ends that.',
    );
  }
  if (!isLoopback(exporters.prometheus.endpoint.host) && !needsToken(access.tokens, 'scrapers')) {
    notes.push('Whoever reaches /metrics may read it. A token with the role metrics ends that.');
  }
  // This output ends up in logs, whose readers are not all admins.
  if (access.generate_admin_token)
    notes.push(`Sign in at ${ui} with the token in ${adminTokenFile(storage.directory)}`);
  return notes;
}

/** Where the collector listens, and what to set in an agent. */
export function printBanner(config: Config, addresses: Addresses): void {
  const { http, grpc, ui, prometheus } = addresses;
  const rows = {
    'OTLP/HTTP': http,
    'OTLP/gRPC': grpc,
    'Page and API': ui,
    Metrics: prometheus && new URL('/metrics', prometheus).href,
    Data: config.storage.directory,
  };
  print('agentcol is ready.', '');
  printTable(Object.entries(rows).flatMap(([name, value]) => (value ? [[`  ${name}`, value]] : [])));
  if (http ?? grpc)
    print('', 'Set these in your agent:', '', ...variablesOf(config, addresses).map((line) => `  export ${line}`));
  print('', ...notesOf(config, addresses));
}
