// Takes out every trace in which a span, a log record or a resource names one of the users or sessions.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { assemble } from '../actions/assemble.js';
import { append } from '../actions/multimap.js';
import type { Observation } from '../actions/observation.js';
import { UNPRICED } from '../actions/price.js';
import { hashText } from '../otlp/hash.js';
import { toName } from '../otlp/name.js';
import { errorCode } from '../queue/files.js';
import { traceIdOf } from './columns.js';
import type { Context } from './context.js';
import { invocationMark } from './head/arrivals.js';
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

/** For the marks that are no trace ids, and so no part of an erasure's answer. */
const NO_SUBJECT = -1;

interface Found {
  /** The ids of the traces that name a subject, each with that subject's hash. */
  readonly subjects: Map<string, number>;
  /** The sessions that their rows name, by trace id. */
  readonly sessions: Map<string, string[]>;
}

interface NamingRow {
  readonly trace_id: string;
  readonly user_id: string | null;
  readonly session_id: string | null;
  readonly run_session_id: string | null;
}

/** A late span keeps a run's rows for longer than the spans that named the subject. */
function rowsNaming({ store }: Context, { users, sessions }: Names): Promise<NamingRow[]> {
  const named = clause('user_id IN (?) OR session_id IN (?)', [...users], [...sessions]);
  const scope = { names: [[...users, ...sessions]] };
  return store.query({ tables: ['runs', 'actions'] }, async (reader) =>
    ask<NamingRow>(
      reader,
      text`SELECT trace_id, user_id, session_id, run_session_id FROM ${await reader.actions(scope)} a WHERE ${named}
      UNION SELECT substr(run_id, 1, 32), user_id, session_id, NULL FROM ${await reader.runs(scope)} r WHERE ${named}`,
    ),
  );
}

async function findTraces(context: Context, names: Names): Promise<Found> {
  const found: Found = { subjects: new Map(), sessions: new Map() };
  function note(id: string, name: string | null, isUser: boolean): void {
    if (name && (isUser ? names.users : names.sessions).has(name)) found.subjects.set(id, subjectHash(name, isUser));
  }
  const all = [...names.users, ...names.sessions];
  for await (const bytes of context.store.scan(all.length > MAX_SEARCHED ? [''] : all.map(searchedFor))) {
    for (const chunk of readChunks(bytes))
      forEachSubject(chunk, (name, isUser) => note(traceIdOf(chunk.key), name, isUser));
  }
  for (const { trace_id, user_id, session_id, run_session_id } of await rowsNaming(context, names)) {
    note(trace_id, session_id, false);
    note(trace_id, user_id, true);
    for (const session of [session_id, run_session_id]) if (session !== null) append(found.sessions, trace_id, session);
  }
  return found;
}

function sessionsIn(observations: readonly Observation[]): string[] {
  return observations.flatMap(({ session, resource }) => [session ?? [], resource.session ?? []].flat());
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
  async function eraseSome(sql: Sql, keys: readonly string[], { subjects, sessions }: Found, names: Names) {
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
      for (const { actions } of assemble(family.flatMap(observationsOf), () => UNPRICED)) {
        counts.runs++;
        counts.actions += actions.length;
      }
    }
    const blobs = traces.flatMap(({ chunks }) => chunks).flatMap(({ chunk }) => chunk.content ?? []);
    await store.content.erase(sql, blobs);
    const revisions = [...new Set(traces.flatMap(({ revision }) => revision ?? []))];
    const ofRows = [...marks.keys()].flatMap((id) => sessions.get(id) ?? []);
    const sessionIds = [...new Set(sessionsIn(traces.flatMap(observationsOf)).concat(ofRows))];
    await store.erase(sql, traces);
    const invocations = new Set(traces.flatMap(observationsOf).flatMap(({ invocation }) => invocation ?? []));
    const rows = [...marks, ...[...invocations].map((id) => [invocationMark(id), NO_SUBJECT] as const)].map(
      ([id, subject]) => [id, subject, Math.ceil(now())],
    );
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
    const left = (await partsOf(store.database, [...found.subjects.keys()])).map(keyOf);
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
