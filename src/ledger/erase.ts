// Takes out every trace in which a span, a log record or a resource names one of the users or sessions.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { assemble } from '../actions/assemble.js';
import type { Observation } from '../actions/observation.js';
import { hashText } from '../otlp/hash.js';
import { toName } from '../otlp/name.js';
import { errorCode } from '../queue/files.js';
import { traceIdOf } from './columns.js';
import type { Context } from './context.js';
import { readChunks } from './head/chunk.js';
import { NO_ADDITIONS, toFamilies } from './head/families.js';
import type { Head } from './head/open-traces.js';
import { partsOf } from './head/parts.js';
import { keyOf, observationsOf } from './head/stored-trace.js';
import type { ErasedIds, Erasure, Forget, Subjects } from './ledger.js';
import { forEachSubject } from './observations/subjects.js';
import { ask, clause, sql as text } from './query/conditions.js';
import type { Sql } from './sql.js';
import { saveMoves } from './waiting.js';

/** What one transaction takes on. */
const TRACES_AT_ONCE = 200;
const BYTES_AT_ONCE = 1 << 20;

/** PostgreSQL's codes for a deadlock, and for a content segment that expired while it was being erased from. */
const CONFLICTS = new Set(['40P01', '42P01']);
const MAX_ATTEMPTS = 5;
/** With more names than this, it is quicker to decode every chunk than to search each for all. */
const MAX_SEARCHED = 16;

/** A name has U+FFFD in place of what a chunk holds, and an id that was sent as a number or a boolean is not text there. */
const searchedFor = (name: string): string =>
  /^(?:true|false|NaN|-?Infinity|-?[\d.]+(?:e[+-]\d+)?)$/.test(name) ? '' : (name.split('\ufffd')[0] as string);

interface Names {
  readonly users: ReadonlySet<string>;
  readonly sessions: ReadonlySet<string>;
}

/** Erased traces are listed under this hash of their subject, so that a second request can name them again. */
const subjectHash = (name: string, isUser: boolean): number => hashText(name, Number(isUser));

/** The ids of the traces that name a subject, each with that subject's hash. */
async function findTraces({ store }: Context, names: Names): Promise<Map<string, number>> {
  const found = new Map<string, number>();
  function note(id: string, name: string | null, isUser: boolean): void {
    if (name && (isUser ? names.users : names.sessions).has(name)) found.set(traceIdOf(id), subjectHash(name, isUser));
  }
  const all = [...names.users, ...names.sessions];
  for await (const bytes of store.scan(all.length > MAX_SEARCHED ? [''] : all.map(searchedFor))) {
    for (const chunk of readChunks(bytes)) forEachSubject(chunk, (name, isUser) => note(chunk.key, name, isUser));
  }
  // A run that got a late span outlives the earlier one that named the subject, and its row still has the name.
  const named = clause('user_id IN (?) OR session_id IN (?)', [...names.users], [...names.sessions]);
  const runs = await store.query({ tables: ['runs'] }, async (reader) =>
    ask<{ run_id: string; user_id: string | null; session_id: string | null }>(
      reader,
      text`SELECT run_id, user_id, session_id FROM ${await reader.runs({ names: [all] })} r WHERE ${named}`,
    ),
  );
  for (const { run_id, user_id, session_id } of runs) {
    note(run_id, session_id, false);
    note(run_id, user_id, true);
  }
  return found;
}

function sessionsIn(observations: readonly Observation[]): string[] {
  return [...new Set(observations.flatMap(({ session, resource }) => [session ?? [], resource.session ?? []].flat()))];
}

export function createEraser(context: Context, head: Head, forgets: readonly Forget[]) {
  const { store, storage, now } = context;

  /** A commit that loses to another collector is tried again by its follower, but an erasure has none. */
  async function transaction<Result>(work: (sql: Sql) => Promise<Result>, attempt = 1): Promise<Result> {
    try {
      return await store.transaction(work);
    } catch (error) {
      if (attempt === MAX_ATTEMPTS || !CONFLICTS.has(String(errorCode(error)))) throw error;
      return transaction(work, attempt + 1);
    }
  }

  async function forget(sql: Sql, ids: ErasedIds): Promise<void> {
    for (const step of forgets) await step(ids, sql);
  }

  /** Erases the first of the traces, and as many more as one transaction may read. Returns all the keys that it read. */
  async function eraseSome(sql: Sql, keys: readonly string[], subjects: Map<string, number>, names: Names) {
    const read = async (wanted: readonly string[], maxBytes = Number.POSITIVE_INFINITY) => {
      await store.lock(sql, wanted);
      return store.read(sql, wanted, maxBytes);
    };
    const families = await toFamilies(await read(keys, BYTES_AT_ONCE), read, NO_ADDITIONS);
    const traces = families.flat();
    const counts = { runs: 0, actions: 0 };
    const marks = new Map<string, number>();
    for (const family of families) {
      const subject = family.map(({ key }) => subjects.get(traceIdOf(key))).find((hash) => hash !== undefined);
      for (const { key } of family) marks.set(traceIdOf(key), subjects.get(traceIdOf(key)) ?? (subject as number));
      for (const { actions } of assemble(family.flatMap(observationsOf), () => undefined)) {
        counts.runs++;
        counts.actions += actions.length;
      }
    }
    for (const { chunk } of traces.flatMap(({ chunks }) => chunks))
      if (chunk.content) await store.content.erase(sql, chunk.content);
    const revisions = [...new Set(traces.flatMap(({ revision }) => revision ?? []))];
    const sessionIds = sessionsIn(traces.flatMap(observationsOf));
    await store.erase(sql, traces);
    const rows = [...marks].map(([id, subject]) => [id, subject, Math.ceil(now())]);
    await sql.insert('erased', ['trace_id', 'subject', 'erased_at'], rows, 'ON CONFLICT DO NOTHING');
    await saveMoves(sql, { sessionIds, revisions }, [], storage.final_steps);
    // A session in which an erased user took part is theirs too, but a session that is erased takes no other along.
    await forget(sql, { traceIds: [...marks.keys()], sessionIds: names.users.size > 0 ? sessionIds : [], userIds: [] });
    return { ...counts, keys: new Set(traces.map(({ key }) => key)) };
  }

  return async (subjects: Subjects): Promise<Erasure> => {
    const names = { users: new Set(subjects.users?.map(toName)), sessions: new Set(subjects.sessions?.map(toName)) };
    const found = await findTraces(context, names);
    const erasure = { runs: 0, actions: 0 };
    const left = (await partsOf(store.database, [...found.keys()])).map(keyOf);
    while (left.length > 0) {
      const some = left.splice(-TRACES_AT_ONCE);
      const { runs, actions, keys } = await transaction((sql) => eraseSome(sql, some, found, names));
      for (const key of keys) head.settled(key, undefined);
      left.push(...some.filter((key) => !keys.has(key)));
      erasure.runs += runs;
      erasure.actions += actions;
      await nextTurn();
    }
    // Other tables may name a subject when no trace does.
    await transaction((sql) =>
      forget(sql, { traceIds: [], sessionIds: [...names.sessions], userIds: [...names.users] }),
    );
    await store.wipe();
    const hashes = [
      ...[...names.users].map((user) => subjectHash(user, true)),
      ...[...names.sessions].map((id) => subjectHash(id, false)),
    ];
    const marks = await store.database.all<{ trace_id: string }>('SELECT trace_id FROM erased WHERE subject IN (?)', [
      hashes,
    ]);
    return { ...erasure, traceIds: marks.map((mark) => mark.trace_id) };
  };
}
