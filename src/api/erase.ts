import type { Logger } from 'pino';
import { z } from 'zod';
import type { Exporters } from '../exporters/exporters.js';
import type { Ledger } from '../ledger/ledger.js';
import { Refusal } from '../otlp/refusal.js';
import type { AsRecorded } from '../processors/recorded-names.js';
import type { Queue } from '../queue/types.js';
import { type EraseAnswer, MAX_ERASED_IDS } from './answers.js';
import { type Route, route } from './route.js';
import { SHAPES } from './shapes.js';

const CATCH_UP_MS = 60_000;
const MAX_BODY_BYTES = 4 * 1024 * 1024;

export interface EraseDependencies {
  readonly ledger: Ledger;
  readonly queue: Pick<Queue, 'head' | 'erase'>;
  readonly follower: { reached(position: number, timeoutMs: number): Promise<boolean> };
  readonly exporters: Pick<Exporters, 'health'>;
  readonly asRecorded: AsRecorded;
}

const REMEDY = 'send {"users": ["ID", …], "sessions": ["ID", …]}, {"user": "ID"} or {"session": "ID"}';
const id = z.string({ error: 'write an id as text, in quotes' }).min(1, 'an id cannot be empty');
const ids = z.array(id, { error: 'write a list of ids' });

// One `user` beside one `session` is refused, since it reads as that user's session and would erase all of the user.
const subjects = z
  .strictObject(
    { users: ids.optional(), sessions: ids.optional(), user: id.optional(), session: id.optional() },
    { error: REMEDY },
  )
  .describe(`Lists of at most ${MAX_ERASED_IDS} ids in all, or else one \`user\` or one \`session\`.`)
  .refine((body) => (body.user ?? body.session) === undefined || Object.keys(body).length === 1, REMEDY)
  .transform(({ user, session, users = user ? [user] : [], sessions = session ? [session] : [] }) => ({
    users,
    sessions,
  }))
  .refine(({ users, sessions }) => users.length + sessions.length > 0, `no one is named: ${REMEDY}`)
  .refine(
    ({ users, sessions }) => users.length + sessions.length <= MAX_ERASED_IDS,
    `one request erases at most ${MAX_ERASED_IDS} ids, so nothing was erased; send them in several`,
  );

export function eraseRoute(dependencies: EraseDependencies, audit: Logger): Route {
  const { ledger, queue, follower, exporters, asRecorded } = dependencies;
  // Under earlier redaction settings an id may have been recorded as it was sent.
  const spellings = (sent: readonly string[], field: 'user' | 'session'): string[] => [
    ...new Set(sent.flatMap((name) => [name, asRecorded({ [field]: name })[field] ?? name])),
  ];

  return route({
    method: 'POST',
    path: '/api/erase',
    role: 'admin',
    summary: 'Erase every trace of these users and sessions, and keep their late spans out.',
    body: subjects,
    maxBodyBytes: MAX_BODY_BYTES,
    answer: SHAPES.erase,
    async handle({ body: { users, sessions }, caller, request }): Promise<EraseAnswer> {
      // Only the ledger knows whose a trace is, so it must have seen all that was acknowledged.
      if (!(await follower.reached(queue.head(), CATCH_UP_MS))) {
        throw new Refusal('unavailable', 'the ledger is behind the queue, so nothing was erased; try again');
      }
      const named = { users: spellings(users, 'user'), sessions: spellings(sessions, 'session') };
      const { traceIds, runs, actions } = await ledger.erase(named);
      await queue.erase(traceIds, named);
      // The log does not keep the ids that it was just asked to forget.
      const by = [users.length > 0 && 'user', sessions.length > 0 && 'session'].filter(Boolean).join();
      const counts = { ids: users.length + sessions.length, traces: traceIds.length, runs, actions };
      audit.info({ caller: caller.name, from: request.ip, by, ...counts }, 'data was erased');
      const unreachable = exporters.health().map(({ name, address }) => ({ name, address }));
      return { runs, actions, trace_ids: traceIds, unreachable };
    },
  });
}
