// What a process has used, from Linux's /proc.
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;
/** Counted from the field after the program's name, which may hold spaces. */
const STAT_FIELD = { own: 11, endedChildren: 13 };

/** The field is a user time, which the system time follows. */
function secondsIn(statFile: string, field = STAT_FIELD.own): number {
  const stat = readFileSync(statFile, 'latin1');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[field]) + Number(fields[field + 1])) / TICKS_PER_SECOND;
}

/** User and system time of all threads. */
export const cpuSeconds = (pid: number): number => secondsIn(`/proc/${pid}/stat`);

export const endedChildrenSeconds = (pid: number): number => secondsIn(`/proc/${pid}/stat`, STAT_FIELD.endedChildren);

export const mainThreadSeconds = (pid: number): number => secondsIn(`/proc/${pid}/task/${pid}/stat`);

export function peakMegabytes(pid: number): number {
  const kibibytes = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]);
  return (kibibytes * 1024) / 1e6;
}
