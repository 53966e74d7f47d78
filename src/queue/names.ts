import { join } from 'node:path';

export const QUEUE_FOLDER = 'queue';
export const LOCK_FILE = 'lock';
/** The ledger's name among the consumers. */
export const LEDGER_CONSUMER = 'ledger';

export const queueDirectory = (dataDirectory: string): string => join(dataDirectory, QUEUE_FOLDER);
