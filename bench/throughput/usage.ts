// What a process has used, from Linux's /proc.
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;
/** Counted from the field after the program's name, which may hold spaces. */
const STAT_FIELD = { user: 11, system: 12 };

function secondsIn(statFile: string): number {
  const stat = readFileSync(statFile, 'latin1');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[STAT_FIELD.user]) + Number(fields[STAT_FIELD.system])) / TICKS_PER_SECOND;
}

/** User and system time of all threads. */
export const cpuSeconds = (pid: number): number => secondsIn(`/proc/${pid}/stat`);

export const mainThreadSeconds = (pid: number): number => secondsIn(`/proc/${pid}/task/${pid}/stat`);

export function peakMegabytes(pid: number): number {
  const kibibytes = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]);
  return (kibibytes * 1024) / 1e6;
}
