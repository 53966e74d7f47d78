// Keeps the derived tables in step when a dossier's runs change.
import type { Action } from '../actions/action.js';
import type { AssembledRun } from '../actions/assemble.js';
import type { RunChange } from '../actions/change.js';
import { diffRuns } from '../actions/diff.js';
import type { Report } from '../actions/report.js';
import { movesSession } from '../actions/session.js';
import type { Node } from '../actions/tree.js';
import { hashText } from '../otlp/hash.js';
import { encodeRun, RUN_COLUMNS, runRow, seqOfRun, traceOfRun } from './run-rows.js';
import { refreshWaiting } from './session-states.js';
import type { Sql, SqlValue } from './sql.js';
import { addTotals, Tallies } from './totals.js';

/** That of the action's first report. */
export function seqOfAction(speaker: Node): number {
  let { seq } = speaker.report;
  if (speaker.group) for (const { report } of speaker.group) seq = Math.min(seq, report.seq);
  return seq;
}

export class Rewrite {
  readonly changes: RunChange[] = [];
  private readonly tallies = new Tallies();
  private readonly deletedRuns: number[] = [];
  private readonly runs: SqlValue[][] = [];
  /** For the indexes: a hash and a `seq` in turn. */
  private readonly names: number[] = [];
  private readonly moves: number[] = [];
  private readonly sessions = new Set<string>();

  /** Without `after`, the runs are taken out. */
  replace(before: readonly AssembledRun[], after: readonly AssembledRun[], receivedAt: number): void {
    const oldRows = before.length > 0 ? new Map(before.map((old) => [seqOfRun(old), old])) : undefined;
    let oldTexts: Map<string, number> | undefined;
    for (const { after: assembled, revisions, absorbed } of diffRuns(before, after)) {
      const { run, actions } = assembled;
      const seq = seqOfRun(assembled);
      const text = encodeRun(run);
      const revised = revisions.length + absorbed.length > 0;
      // Only a run without a new or revised action can be as it was, under its old number or another.
      if (!revised) oldTexts ??= new Map(before.map((old) => [encodeRun(old.run), seqOfRun(old)]));
      const oldSeq = revised ? undefined : oldTexts?.get(text);
      if (oldSeq === seq) {
        oldRows?.delete(seq);
        continue;
      }
      this.count(assembled, seq, 1);
      this.runs.push(runRow({ run, seq, trace: traceOfRun(assembled) }, text));
      this.name(run.session_id, seq);
      this.name(run.user_id, seq);
      this.name(run.invocation_id, seq);
      if (movesSession(run)) this.moves.push(hashText(run.session_id as string), seq);
      if (oldSeq === undefined) this.changes.push({ run, isWhole: true, actions, revisions, absorbed, receivedAt });
    }
    if (!oldRows) return;
    for (const [seq, old] of oldRows) {
      this.count(old, seq, -1);
      this.deletedRuns.push(seq);
    }
  }

  /** Erasure must also find a user or session that no run goes by: a nested agent's, or one on a mere step. */
  indexOtherNames(reports: readonly Report[], runs: readonly AssembledRun[]): void {
    const only = runs.length === 1 ? runs[0]?.run : undefined;
    let seen: Set<string> | undefined;
    const add = (name: string | undefined, seq: number): void => {
      if (name === undefined || seen?.has(name)) return;
      seen = (seen ?? new Set<string>()).add(name);
      this.name(name, seq);
    };
    for (const { session, user, seq } of reports) {
      if (session !== only?.session_id) add(session, seq);
      if (user !== only?.user_id) add(user, seq);
    }
  }

  /** `part` is a number that no other commit has. */
  async save(sql: Sql, part: number, finalSteps: readonly string[]): Promise<void> {
    if (this.deletedRuns.length > 0) await sql.run('DELETE FROM runs WHERE seq IN (?)', [this.deletedRuns]);
    await sql.insert('runs', RUN_COLUMNS, this.runs);
    await sql.file('names', this.names);
    await sql.file('moves', this.moves);
    await addTotals(sql, this.tallies, part);
    await refreshWaiting(sql, [...this.sessions], finalSteps);
  }

  private name(name: string | undefined, seq: number): void {
    if (name !== undefined) this.names.push(hashText(name), seq);
  }

  private count({ run, actions, speakers }: AssembledRun, seq: number, sign: number): void {
    this.tallies.for(seq, run.time).addRun(run, actions, sign);
    for (let index = 0; index < actions.length; index++) {
      const action = actions[index] as Action;
      this.tallies.for(seqOfAction(speakers[index] as Node), action.time).addAction(action, sign);
    }
    if (movesSession(run)) this.sessions.add(run.session_id as string);
  }
}
