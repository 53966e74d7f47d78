import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Report } from '../actions/report.js';
import { hashText } from '../otlp/hash.js';
import { toName } from '../otlp/name.js';
import type { Dossier } from './dossiers.js';
import type { Erasure, Forget, Subject } from './ledger.js';
import { seqsNamed } from './names.js';
import { reportsOf, traceOf } from './pieces.js';
import { Rewrite } from './rewrite.js';
import { type RunRow, toStoredRun } from './run-rows.js';
import type { Sql } from './sql.js';
import type { Store } from './store.js';
import { foldTotals } from './totals.js';
import { ownHash, volumeHashes } from './volumes.js';

const TRACES_AT_ONCE = 200;
/** No commit has this number, and the totals are folded before the transaction ends. */
const ERASURE_PART = -1;

const nameOf = (subject: Subject): string => toName('user' in subject ? subject.user : subject.session);

async function tracesAt(sql: Sql, seqs: readonly number[]): Promise<number[]> {
  const traces = new Set<number>();
  for (const seq of seqs) {
    const rows = await sql.all<{ trace: number }>('SELECT trace FROM pieces WHERE seq <= ? ORDER BY seq DESC LIMIT 1', [
      seq,
    ]);
    for (const { trace } of rows) traces.add(trace);
  }
  return [...traces];
}

async function eraseDossiers(store: Store, sql: Sql, dossiers: readonly Dossier[], subject: number): Promise<string[]> {
  const pieces = dossiers.flatMap((dossier) => dossier.pieces);
  const traceIds = [...new Set(pieces.map((piece) => traceOf(piece).id))];
  const rewrite = new Rewrite();
  for (const { runs } of dossiers) rewrite.replace(runs, [], 0);
  for (const { parcel } of pieces) if (parcel) await store.shelves.erase(sql, parcel);
  await sql.run('DELETE FROM pieces WHERE seq IN (?)', [pieces.map(({ seq }) => seq)]);
  await sql.run('DELETE FROM runs WHERE seq IN (?)', [reportsOf(pieces).map(({ seq }) => seq)]);
  const marks = traceIds.map((id) => [id, subject, Math.ceil(store.now())]);
  await sql.insert('erased', ['trace_id', 'subject', 'erased_at'], marks, 'ON CONFLICT DO NOTHING');
  await rewrite.save(sql, ERASURE_PART, store.storage.final_steps);
  await foldTotals(sql);
  return traceIds;
}

/** The dossiers of the subject's among these, with the other volumes of their traces. */
async function dossiersOf(
  { dossiers }: Store,
  sql: Sql,
  subject: Subject,
  seqs: readonly number[],
): Promise<Dossier[]> {
  const names = ({ user, session }: Pick<Report, 'user' | 'session'>): boolean =>
    ('user' in subject ? user : session) === nameOf(subject);
  // A run that got a late span outlives the earlier one that named the subject, and its row still has the name.
  const rows = await sql.all<RunRow>('SELECT seq, trace, run FROM runs WHERE seq IN (?)', [seqs]);
  const runs = rows.map(toStoredRun).filter(({ run }) => names({ user: run.user_id, session: run.session_id }));
  const runSeqs = new Set(runs.map(({ seq }) => seq));
  const loaded = new Set((await dossiers.load(sql, await tracesAt(sql, seqs))).values());
  const hashes = [...loaded].flatMap(({ pieces }) => {
    const named = reportsOf(pieces).find((report) => names(report) || names(report.origin) || runSeqs.has(report.seq));
    return named ? [ownHash(named.trace)] : [];
  });
  return [...new Set((await dossiers.load(sql, await volumeHashes(sql, hashes))).values())];
}

/** Takes out every trace in which any report names the user or the session. */
export async function erase(store: Store, subject: Subject, forgets: readonly Forget[]): Promise<Erasure> {
  const { database } = store;
  const name = nameOf(subject);
  const subjectHash = hashText(name, Number('user' in subject));
  const erasure = { runs: 0, actions: 0 };
  const eraseAt = (seqs: readonly number[]): Promise<void> =>
    database.transaction(async (sql) => {
      const dossiers = await dossiersOf(store, sql, subject, seqs);
      const traceIds = await eraseDossiers(store, sql, dossiers, subjectHash);
      const sessionIds = new Set('session' in subject ? [name] : []);
      for (const { session } of reportsOf(dossiers.flatMap(({ pieces }) => pieces))) {
        if ('user' in subject && session !== undefined) sessionIds.add(session);
      }
      const userIds = 'user' in subject ? [name] : [];
      for (const forget of forgets) await forget({ traceIds, sessionIds: [...sessionIds], userIds }, sql);
      for (const { actions } of dossiers.flatMap(({ runs }) => runs)) {
        erasure.runs++;
        erasure.actions += actions.length;
      }
    });

  for await (const seqs of seqsNamed(database, [name])) {
    for (let at = 0; at < seqs.length; at += TRACES_AT_ONCE) {
      await eraseAt(seqs.slice(at, at + TRACES_AT_ONCE));
      await nextTurn();
    }
  }
  // Other tables may name the subject when no trace does.
  await eraseAt([]);
  store.dossiers.clear();
  await database.wipe();
  const marks = await database.all<{ trace_id: string }>('SELECT trace_id FROM erased WHERE subject = ?', [
    subjectHash,
  ]);
  return { ...erasure, traceIds: marks.map((mark) => mark.trace_id) };
}
