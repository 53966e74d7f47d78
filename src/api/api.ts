import { labelAttributes } from '../config/labels.js';
import type { Config } from '../config/schema.js';
import { openSqlite } from '../ledger/sqlite.js';
import { listen, urlOf } from '../net/listen.js';
import { auditLog } from '../observability.js';
import { type CaptureDependencies, captureRoutes } from './captures.js';
import { type EraseDependencies, eraseRoute } from './erase.js';
import { createGate, loginRoutes } from './gate.js';
import { insightRoutes } from './insights.js';
import { mcpRoutes } from './mcp/routes.js';
import { openApiRoute } from './openapi.js';
import { type Decisions, recordRoutes } from './record.js';
import type { Route } from './route.js';
import { createServer, type ServerDependencies } from './server.js';
import { openSignIns } from './sign-ins.js';
import { type StatusDependencies, statusRoutes } from './status.js';
import { createStreams } from './stream.js';

/** How long answers under way may take once the collector is stopping. */
const GRACE_MS = 1000;

export type ApiDependencies = ServerDependencies &
  StatusDependencies &
  /** A collector without a ledger serves only its status. */
  ((EraseDependencies & CaptureDependencies) | { readonly ledger?: undefined }) & {
    readonly now: () => number;
    readonly routes?: readonly Route[];
    readonly sampling?: Decisions | undefined;
  };

export interface Api {
  readonly url: string;
  /** Takes new tokens and allowed hosts. */
  reload(config: Config): void;
  close(): Promise<void>;
}

/** Serves the page, /api, /healthz and /readyz. */
export async function startApi(initial: Config, dependencies: ApiDependencies): Promise<Api> {
  const { log } = dependencies;
  const audit = auditLog(log);
  // An edge has no ledger, and its sign-ins last until it stops.
  const database = dependencies.ledger?.database ?? openSqlite();
  const signIns = await openSignIns(database, dependencies.now);
  let config = initial;
  let gate = createGate(config, signIns);
  const labels = Object.keys(labelAttributes(initial.labels));
  const streams = dependencies.ledger && createStreams(dependencies.ledger, labels, log);

  const routes = [
    ...(dependencies.ledger
      ? [
          ...recordRoutes(dependencies.ledger.within, labels, audit, dependencies.sampling),
          eraseRoute(dependencies, audit),
        ]
      : []),
    ...(dependencies.ledger ? captureRoutes(dependencies.captures, initial.labels, audit) : []),
    ...(dependencies.ledger
      ? insightRoutes(dependencies.ledger.within, labels, dependencies.asRecorded, initial.scores)
      : []),
    ...(streams ? [streams.route] : []),
    ...(dependencies.routes ?? []),
    ...statusRoutes(() => config, dependencies),
    ...loginRoutes(
      () => gate,
      () => streams?.endAll(),
    ),
  ];
  const mcp = dependencies.ledger ? mcpRoutes(routes, () => config.access, dependencies) : [];
  const server = await createServer(config.ui, [...routes, openApiRoute(routes), ...mcp], () => gate, dependencies);
  const address = await listen(server, config.ui.endpoint, 'ui.endpoint');

  return {
    url: urlOf(address, config.ui.tls !== undefined),
    reload(next) {
      // The server stays where it is, and the data too, whatever the new settings say of them.
      const { endpoint, tls } = initial.ui;
      const applied = {
        ...next,
        ui: { ...next.ui, endpoint, tls },
        storage: initial.storage,
        labels: initial.labels,
        exporters: initial.exporters,
      };
      gate = createGate(applied, signIns, gate.isOpen);
      config = applied;
      streams?.endAll();
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      streams?.endAll();
      const cutOff = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await closed;
      clearTimeout(cutOff);
      if (!dependencies.ledger) await database.close();
    },
  };
}
