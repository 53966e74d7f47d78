// How `agentcol backup` asks a running collector for a snapshot: by a file in the data directory. Whoever may write
// there may read all the data anyway, so no port and no token is needed.
import { join } from 'node:path';
import { SET_ASIDE_PREFIX } from '../ledger/loss.js';
import { UNFINISHED_SUFFIX } from '../queue/files.js';
import { LOCK_FILE } from '../queue/names.js';

export const SNAPSHOTS = 'snapshots';
/** The command touches its request this often. The collector deletes the snapshot of a request that has gone quiet. */
export const HEARTBEAT_MS = 1000;
export const REQUEST = /^backup-([\da-f-]+)\.request$/;

export const requestPath = (directory: string, id: string): string => join(directory, `backup-${id}.request`);
export const snapshotPath = (directory: string, id: string): string => join(directory, SNAPSHOTS, id);
/** In a snapshot that could not be made, it holds the reason. */
export const FAILURE_FILE = 'failure.txt';

/** For the name of a file or folder, at any depth. */
export const belongsInBackup = (name: string): boolean =>
  ![SNAPSHOTS, LOCK_FILE, 'scratch', 'lost+found'].includes(name) &&
  !name.startsWith(SET_ASIDE_PREFIX) &&
  !name.endsWith(UNFINISHED_SUFFIX) &&
  !REQUEST.test(name);
