// Runs the subjects of one cell in turn, round by round, so that a slow minute of the machine hits them alike.
import type { Cell } from './cells.js';
import type { CellResult, SubjectName } from './report.js';
import type { Subject } from './subject.js';
import { type Round, startTrial, type Trial } from './trial.js';

export interface Schedule {
  rounds: number;
  /** For a cell whose round is a fixed job. */
  longRounds: number;
  seconds: number;
  warmUpSeconds: number;
}

export type Starters = Map<SubjectName, (cell: Cell, sinkUrl: string) => Promise<Subject>>;

export async function measureCell(cell: Cell, starters: Starters, schedule: Schedule): Promise<CellResult> {
  const outcomes: CellResult['outcomes'] = {};
  const trials = new Map<SubjectName, Trial>();
  /** A failure voids that subject's rounds, and the others go on. */
  async function attempt(name: SubjectName, step: (rounds: Round[]) => Promise<unknown>): Promise<void> {
    outcomes[name] ??= [];
    const rounds = outcomes[name];
    if (rounds instanceof Error) return;
    await step(rounds).catch((error) => {
      outcomes[name] = error;
    });
  }

  for (const [name, start] of starters) {
    await attempt(name, async () => {
      const trial = await startTrial(cell, start);
      trials.set(name, trial);
      await trial.warmUp(schedule.warmUpSeconds);
    });
  }
  for (let round = 0; round < (cell.fixedJob ? schedule.longRounds : schedule.rounds); round++) {
    for (const [name, trial] of trials) {
      await attempt(name, async (rounds) => rounds.push(await trial.round(cell.fixedJob ? 0 : schedule.seconds)));
    }
  }
  for (const trial of trials.values()) await trial.stop();
  return { cell, outcomes };
}
