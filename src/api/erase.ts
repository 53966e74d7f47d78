import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Exporters } from '../exporters/exporters.js';
import type { Ledger } from '../ledger/ledger.js';
import { Refusal } from '../otlp/refusal.js';
import type { Queue } from '../queue/types.js';
import type { EraseAnswer } from './answers.js';
import { type Route, route } from './route.js';
import { SHAPES } from './shapes.js';

const CATCH_UP_MS = 60_000;

export interface EraseDependencies {
  readonly ledger: Ledger;
  readonly queue: Pick<Queue, 'head' | 'erase'>;
  readonly follower: { reached(position: number, timeoutMs: number): Promise<boolean> };
  readonly exporters: Pick<Exporters, 'health'>;
}

const id = z.string().min(1);
const subject = z.union([z.strictObject({ user: id }), z.strictObject({ session: id })], {
  error: 'send {"user": "ID"} or {"session": "ID"}',
});

export function eraseRoute({ ledger, queue, follower, exporters }: EraseDependencies, audit: Logger): Route {
  return route({
    method: 'POST',
    path: '/api/erase',
    role: 'admin',
    summary: 'Erase every trace of a user or session, and keep their late spans out.',
    body: subject,
    answer: SHAPES.erase,
    async handle({ body, caller, request }): Promise<EraseAnswer> {
      // Only the ledger knows whose a trace is, so it must have seen all that was acknowledged.
      if (!(await follower.reached(queue.head(), CATCH_UP_MS))) {
        throw new Refusal('unavailable', 'the ledger is behind the queue, so nothing was erased; try again');
      }
      // Under earlier redaction settings the id may have been recorded as it was sent.
      const written = subject.parse(request.body);
      const erased = { runs: 0, actions: 0, trace_ids: [] as string[] };
      for (const named of isDeepStrictEqual(written, body) ? [body] : [body, written]) {
        const { traceIds, runs, actions } = await ledger.erase(
          'user' in named ? { users: [named.user] } : { sessions: [named.session] },
        );
        erased.runs += runs;
        erased.actions += actions;
        erased.trace_ids = erased.trace_ids.concat(traceIds);
        await queue.erase(traceIds, named);
      }
      const { runs, actions, trace_ids } = erased;
      // The log does not keep the id that it was just asked to forget.
      const [by] = Object.keys(body);
      audit.info(
        { caller: caller.name, from: request.ip, by, traces: trace_ids.length, runs, actions },
        'data was erased',
      );
      const unreachable = exporters.health().map(({ name, address }) => ({ name, address }));
      return { ...erased, unreachable };
    },
  });
}
