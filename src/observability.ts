import type { Logger } from 'pino';
import type { Registry } from 'prom-client';

/** How a component reports on itself: the log, never with a payload, and the registry for its `agentcol_` metrics. */
export interface Observability {
  readonly log: Logger;
  readonly registry: Registry;
}
