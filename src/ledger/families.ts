// Sorts what a commit touches into the sets of traces that are assembled together.
import { append } from '../actions/multimap.js';
import type { Arrival } from './arrivals.js';
import { type Folder, familyOf } from './dossiers.js';

const NO_FOLDERS: readonly Folder[] = [];

/** Calls `add` once for each set. `linked` holds the traces that this commit finds to share a call. */
export function forEachFamily(
  arrivals: readonly Arrival[],
  stored: ReadonlyMap<number, Folder>,
  linked: Map<number, number[]>,
  add: (arrivals: readonly Arrival[], old: readonly Folder[]) => void,
): void {
  const byHash = new Map<number, Arrival[]>();
  for (const arrival of arrivals) append(byHash, arrival.trace.hash, arrival);
  for (const [hash, [first]] of stored) {
    if (!first || first.trace === hash) continue;
    append(linked, first.trace, hash);
    append(linked, hash, first.trace);
  }
  for (const [hash, own] of byHash) {
    if (!linked.has(hash)) {
      const folder = stored.get(hash);
      add(own, folder ? [folder] : NO_FOLDERS);
      continue;
    }
    const family = [...familyOf(hash, linked)];
    const together = family.flatMap((member) => byHash.get(member) ?? []);
    for (const member of family) byHash.delete(member);
    add(
      together,
      [...new Set(family.map((member) => stored.get(member)))].filter((folder) => folder !== undefined),
    );
  }
}
