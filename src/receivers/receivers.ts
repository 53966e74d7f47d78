import type { Config } from '../config/schema.js';
import { allTokens } from '../net/admin-token.js';
import type { AnswerEvents, BudgetState } from '../net/budget-protocol.js';
import { createHostCheck } from '../net/host-check.js';
import { createAuthorizer } from '../net/tokens.js';
import type { Observability } from '../observability.js';
import type { Ingest } from '../otlp/batch.js';
import type { HttpReceiverContext, Listener } from './context.js';
import { createEvents } from './events/events.js';
import { createFeedback } from './feedback.js';
import { startHttp } from './http.js';
import { InFlightLimit } from './in-flight.js';
import { createTelemetry } from './telemetry.js';

/** How long requests under way may take once the collector is stopping. */
const GRACE_MS = 3000;

export type ReceiverSettings = Pick<Config, 'receivers' | 'access' | 'storage' | 'labels'>;

export interface ReceiverDependencies extends Observability {
  readonly ingest: Ingest;
  /** Whether telemetry is being taken. */
  readonly isReady: () => boolean;
  readonly answerEvents: AnswerEvents;
  readonly budgetState: BudgetState;
  readonly now?: () => number;
}

export interface Receivers {
  /** URLs with the ports really taken. Undefined for a protocol that is off. */
  readonly addresses: { readonly http: string | undefined; readonly grpc: string | undefined };
  /** Takes new tokens and allowed hosts. */
  reload(settings: ReceiverSettings): void;
  /** Copies what they remember of AgentEvents into the directory. */
  snapshot(directory: string): Promise<void>;
  /** Answers the requests under way, for a few seconds at most. */
  close(): Promise<void>;
}

function accessOf({ receivers, access, storage }: ReceiverSettings, wasOpen = true) {
  return {
    authorizer: createAuthorizer(allTokens(access, storage.directory), 'senders', wasOpen),
    checkHost: createHostCheck(receivers.otlp.protocols.http.endpoint.host, access.allowed_hosts),
  };
}

export async function startReceivers(
  settings: ReceiverSettings,
  dependencies: ReceiverDependencies,
): Promise<Receivers> {
  const { protocols, max_in_flight } = settings.receivers.otlp;
  const { ingest, isReady, budgetState } = dependencies;
  const inFlight = new InFlightLimit(max_in_flight);
  const events = createEvents(settings.storage.directory, settings.labels, dependencies);
  const takeFeedback = createFeedback(ingest, dependencies.now);
  let access = accessOf(settings);
  const context: HttpReceiverContext = {
    ingest,
    isReady,
    inFlight,
    telemetry: createTelemetry(inFlight, dependencies),
    authorize: (headers, role) => access.authorizer.authorize(headers, role),
    checkHost: (header) => access.checkHost(header),
  };

  let http: Listener | undefined;
  let grpc: Listener | undefined;
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closed ??= Promise.all([http?.close(GRACE_MS), grpc?.close(GRACE_MS)]).then(events.close);
    return closed;
  };

  try {
    if (protocols.grpc.enabled) grpc = await (await import('./grpc.js')).startGrpc(protocols.grpc, context);
    if (protocols.http.enabled)
      http = await startHttp(protocols.http, { ...context, takeEvents: events.take, takeFeedback, budgetState });
  } catch (error) {
    await close();
    throw error;
  }

  return {
    addresses: { http: http?.url, grpc: grpc?.url },
    reload(next) {
      // The listeners stay where they are, whatever the new settings say of them.
      access = accessOf({ ...settings, access: next.access }, access.authorizer.isOpen);
    },
    snapshot: events.snapshot,
    close,
  };
}
