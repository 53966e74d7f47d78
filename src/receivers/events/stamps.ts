// An AgentEvent has neither ids nor a time. This stamps it with both. A retry gets the same stamp, also after a restart.
import { hash, randomBytes } from 'node:crypto';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { SPAN_ID_BYTES, TRACE_ID_BYTES } from '../../otlp/fields.js';
import type { AgentEvent } from './parse.js';

const FORMAT_VERSION = 1;
/** How long a retry is recognised, and a run that never ended takes its agent's events. */
const MEMORY_MICROS = 86_400e6;
const MAX_ROWS = 1_000_000;
const PRUNE_INTERVAL_MICROS = 60e6;

export interface Stamp {
  readonly traceId: Buffer;
  readonly spanId: Buffer;
  /** Since the epoch. No two events have the same time, so their order survives. */
  readonly micros: number;
}

export interface StampStore {
  /** `undo` forgets what the events changed, for when they were not taken after all. */
  stamp(events: readonly AgentEvent[], idempotencyKey: string | undefined): { stamps: Stamp[]; undo(): void };
  copyTo(file: string): Promise<unknown>;
  close(): void;
}

interface OpenRun {
  readonly micros: number;
  readonly agent: Buffer;
  readonly session: Buffer | null;
  readonly trace: Buffer;
}

const digest = (...parts: unknown[]): Buffer =>
  hash('sha256', JSON.stringify(parts), 'buffer').subarray(0, TRACE_ID_BYTES);

/** The same for an event and its retry. Undefined when the sender gave no way to tell. */
function identityOf(event: AgentEvent, key: string | undefined, index: number): Buffer | undefined {
  if (event.id !== undefined) return digest('event', event.agent, event.type, event.run, event.session, event.id);
  return key ? digest('request', event.agent, event.type, key, index) : undefined;
}

/** It holds digests and times only. */
function openDatabase(file: string): Sqlite.Database {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  closeSync(openSync(file, 'a', 0o600));
  const database = new Sqlite(file);
  if (Number(database.pragma('user_version', { simple: true })) > FORMAT_VERSION) {
    database.close();
    throw new Error(`${file} was written by a newer agentcol`);
  }
  database.exec(`
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA user_version = ${FORMAT_VERSION};
    CREATE TABLE IF NOT EXISTS seen (identity BLOB NOT NULL UNIQUE, trace BLOB NOT NULL, micros INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS seen_by_time ON seen (micros);
    CREATE TABLE IF NOT EXISTS open_runs (
      trace BLOB NOT NULL UNIQUE, agent BLOB NOT NULL, session BLOB, micros INTEGER NOT NULL
    );
    CREATE INDEX IF NOT EXISTS open_runs_by_agent ON open_runs (agent, micros);
    CREATE INDEX IF NOT EXISTS open_runs_by_session ON open_runs (agent, session, micros);`);
  return database;
}

export function openStampStore(file: string, now: () => number): StampStore {
  const database = openDatabase(file);
  const findSeen = database.prepare<[Buffer], { trace: Buffer; micros: number }>(
    'SELECT trace, micros FROM seen WHERE identity = ?',
  );
  const addSeen = database.prepare('INSERT INTO seen VALUES (?, ?, ?)');
  const dropSeen = database.prepare('DELETE FROM seen WHERE identity = ?');
  const newest = (condition: string) =>
    database
      .prepare<unknown[], Buffer>(
        `SELECT trace FROM open_runs WHERE ${condition} AND micros > ? ORDER BY micros DESC LIMIT 1`,
      )
      .pluck();
  const newestOfAgent = newest('agent = ?');
  const newestOfSession = newest('agent = ? AND session IS ?');
  const addRun = database.prepare<OpenRun>(
    'INSERT OR IGNORE INTO open_runs VALUES (@trace, @agent, @session, @micros)',
  );
  const dropRun = database.prepare<[Buffer], OpenRun>('DELETE FROM open_runs WHERE trace = ? RETURNING *');
  let micros = 0;
  let prunedAt = 0;

  function prune(): void {
    prunedAt = micros;
    for (const table of ['seen', 'open_runs']) {
      database.exec(`DELETE FROM ${table} WHERE micros < ${micros - MEMORY_MICROS};
        DELETE FROM ${table} WHERE rowid <= (SELECT max(rowid) FROM ${table}) - ${MAX_ROWS}`);
    }
  }

  /** The agent's newest open run, but never one of another session. */
  function openRunOf(event: AgentEvent): Buffer | undefined {
    const agent = digest(event.agent);
    const since = micros - MEMORY_MICROS;
    if (event.session === undefined) return newestOfAgent.get(agent, since);
    return newestOfSession.get(agent, digest(event.session), since) ?? newestOfSession.get(agent, null, since);
  }

  function traceOf(event: AgentEvent, identity: Buffer): Buffer {
    if (event.run !== undefined) return digest('run', event.agent, event.run);
    return (event.type === 'agent_start' ? undefined : openRunOf(event)) ?? digest('trace', identity.toString('hex'));
  }

  function stampOne(event: AgentEvent, known: Buffer | undefined, undos: (() => unknown)[]): Stamp {
    const identity = known ?? randomBytes(TRACE_ID_BYTES);
    const spanId = identity.subarray(0, SPAN_ID_BYTES);
    const seen = known && findSeen.get(known);
    if (seen) return { traceId: seen.trace, spanId, micros: seen.micros };

    micros = Math.max(micros + 1, Math.floor(now() * 1000));
    const trace = traceOf(event, identity);
    if (known) {
      addSeen.run(known, trace, micros);
      undos.push(() => dropSeen.run(known));
    }
    if (event.type === 'agent_start') {
      const session = event.session === undefined ? null : digest(event.session);
      if (addRun.run({ trace, agent: digest(event.agent), session, micros }).changes)
        undos.push(() => dropRun.get(trace));
    } else if (event.type === 'agent_end') {
      const ended = dropRun.get(trace);
      if (ended) undos.push(() => addRun.run(ended));
    }
    return { traceId: trace, spanId, micros };
  }

  const atomically = database.transaction((work: () => void) => work());

  return {
    stamp(events, key) {
      const undos: (() => unknown)[] = [];
      let stamps: Stamp[] = [];
      atomically(() => {
        stamps = events.map((event, index) => stampOne(event, identityOf(event, key, index), undos));
        if (micros - prunedAt > PRUNE_INTERVAL_MICROS) prune();
      });
      const undo = (): void =>
        atomically(() => {
          for (const step of undos.reverse()) step();
        });
      return { stamps, undo };
    },
    copyTo: (file) => database.backup(file),
    close: () => void database.close(),
  };
}
