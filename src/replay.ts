// The boundary and a temporary ledger, for commands that judge telemetry without a collector. Nothing is sent or kept.
import { defaultMode } from './config/processors.js';
import type { Config } from './config/schema.js';
import type { Ledger } from './ledger/ledger.js';
import { openLedger } from './ledger/open.js';
import type { Observability } from './observability.js';
import { queuedAt, type RawBatch } from './otlp/batch.js';
import { readBatches } from './otlp/files.js';
import { Refusal } from './otlp/refusal.js';
import { createBoundary, type Processed } from './processors/boundary.js';
import { createInTurn } from './queue/in-turn.js';

export interface Replay {
  /** The caller closes it. */
  readonly ledger: Ledger;
  /** Resolves once the ledger has the batch. */
  add(raw: RawBatch): Promise<Processed>;
  /** Yields after each request of the file. An error names the file. */
  addFile(file: string): AsyncGenerator<Processed>;
}

export async function openReplay(config: Config, hashKey: Buffer, observability: Observability): Promise<Replay> {
  const { processors, labels } = config;
  const mode = defaultMode(processors.capture, process.env);
  const boundary = createBoundary({ processors, labels, defaultMode: mode, hashKey });
  const ledger = await openLedger(config, { ...observability, temporary: true });
  const inTurn = createInTurn();
  let position = 0;

  const add: Replay['add'] = (raw) =>
    inTurn(async () => {
      const processed = boundary.process(raw);
      await ledger.commit('replay', [queuedAt(processed.batch, ++position, Date.now())]);
      return processed;
    });

  async function* addFile(file: string): AsyncGenerator<Processed> {
    for await (const raw of readBatches(file)) {
      yield await add(raw).catch((cause: unknown) => {
        throw cause instanceof Refusal ? new Refusal(cause.kind, `${file}: ${cause.message}`, { cause }) : cause;
      });
    }
  }

  return { ledger, add, addFile };
}
