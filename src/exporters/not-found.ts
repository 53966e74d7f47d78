// A mistyped path, a proxy during a deploy and a backend without some signal all answer "not found". The first two get
// mended, so their data must wait. The last never takes it, so there it must not fill the queue.
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { joinBatches, type Signal } from '../otlp/batch.js';
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from '../queue/files.js';
import { createInTurn } from '../queue/in-turn.js';
import type { Answer, Destination } from './destination.js';

/** How often in a row an answer must come, since behind a proxy only some of the servers may be broken. */
const CONFIRMATIONS = 4;
/** How long a backend that serves other signals has to take one back that it used to take. */
const GRACE_MS = 5 * 60_000;

const ADVICE = {
  path: "check this exporter's endpoint, and any proxy before the backend",
  format: "check this exporter's encoding and compression",
};

/** A backend that refuses an empty request has read it. */
const isServed = ({ kind }: Answer): boolean => kind === 'accepted' || kind === 'refused' || kind === 'error';
const isNotFound = (answer: Answer): boolean => answer.kind === 'retry' && answer.notFound !== undefined;

/** The signals that an exporter's backend has taken. Each is an empty file, since deploys restart collectors too. */
function openTaken(dataDirectory: string, exporter: string, address: string) {
  const directory = join(dataDirectory, 'taken-signals');
  const pathOf = (signal: Signal): string => join(directory, `${hash('sha256', `${exporter} ${address}`)}.${signal}`);
  const noted = new Set<Signal>();
  return {
    has: (signal: Signal): boolean => noted.has(signal) || existsSync(pathOf(signal)),
    async add(signal: Signal): Promise<void> {
      if (noted.has(signal)) return;
      noted.add(signal);
      try {
        await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
        await writeFile(pathOf(signal), '', { mode: PRIVATE_FILE });
      } catch {
        // Exporting is what frees a full disk, so it goes on.
      }
    },
    async remove(signal: Signal): Promise<void> {
      noted.delete(signal);
      await rm(pathOf(signal), { force: true }).catch(() => {});
    },
  };
}

/** Gives "not found" its likely cause, and makes it `unsupported` if the backend takes other signals but not this. */
export function withNotFoundDiagnosis(
  destination: Destination,
  exporter: string,
  dataDirectory: string,
  now: () => number,
): Destination {
  const { signalsAtEndpoint, address } = destination;
  if (signalsAtEndpoint === undefined) return destination;
  const taken = openTaken(dataDirectory, exporter, address);
  const lacking = new Set<Signal>();
  /** Since when the backend has served other signals and not this one. */
  const missedSince = new Map<Signal, number>();
  const inTurn = createInTurn();

  /** Asks with empty requests, which OTLP allows. */
  async function keepsAnswering(
    signal: Signal,
    isExpected: (answer: Answer) => boolean,
    abort: AbortSignal,
  ): Promise<boolean> {
    for (let asked = 0; asked < CONFIRMATIONS; asked++) {
      abort.throwIfAborted();
      if (!isExpected(await destination.send(joinBatches(signal, []), abort))) return false;
    }
    return true;
  }

  const servesOnlyOthers = async (signal: Signal, abort: AbortSignal): Promise<boolean> => {
    for (const other of signalsAtEndpoint) {
      if (other !== signal && (await keepsAnswering(other, isServed, abort))) {
        return keepsAnswering(signal, isNotFound, abort);
      }
    }
    return false;
  };

  async function isLacking(signal: Signal, abort: AbortSignal): Promise<boolean> {
    if (lacking.has(signal)) return true;
    if (!(await servesOnlyOthers(signal, abort))) {
      missedSince.delete(signal);
      return false;
    }
    const since = missedSince.get(signal) ?? now();
    missedSince.set(signal, since);
    if (taken.has(signal) && now() - since < GRACE_MS) return false;
    lacking.add(signal);
    await taken.remove(signal);
    return true;
  }

  return {
    ...destination,
    async send(batch, abort) {
      const { signal } = batch;
      const answer = await destination.send(batch, abort);
      if (answer.kind === 'accepted') {
        lacking.delete(signal);
        missedSince.delete(signal);
        await taken.add(signal);
      }
      if (answer.kind !== 'retry' || answer.notFound === undefined) return answer;
      const answered = `${answer.problem} for ${signal}`;
      return signalsAtEndpoint.includes(signal) && (await inTurn(() => isLacking(signal, abort)))
        ? { kind: 'unsupported', problem: `${answered}, but takes other signals; list those under \`signals\`` }
        : { kind: 'retry', problem: `${answered}; ${ADVICE[answer.notFound]}` };
    },
  };
}
