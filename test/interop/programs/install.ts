// Vitest's global setup: builds what is missing before any test's clock starts.
import { alertmanagerProgram } from './alertmanager.js';
import { composeCommand } from './compose.js';
import { helmProgram } from './helm.js';
import { jaegerProgram } from './jaeger.js';
import { newestNodeProgram } from './node.js';
import { oauth2ProxyProgram } from './oauth2-proxy.js';
import { otelcolProgram } from './otelcol.js';
import { prometheusProgram, promtoolProgram } from './prometheus.js';

const PROGRAMS = [
  otelcolProgram,
  jaegerProgram,
  alertmanagerProgram,
  prometheusProgram,
  promtoolProgram,
  composeCommand,
  helmProgram,
  oauth2ProxyProgram,
  newestNodeProgram,
];

export async function setup(): Promise<void> {
  for (const program of PROGRAMS) await program();
}
