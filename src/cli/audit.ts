import { randomBytes } from 'node:crypto';
import { stringify } from 'yaml';
import { loadConfig } from '../config/load.js';
import { defaultMode } from '../config/processors.js';
import { readBatches } from '../otlp/files.js';
import { type Audit, createAudit, type Leak } from '../processors/audit/audit.js';
import { print, printError, printJson, printTable } from './output.js';

const EXIT_FINDINGS = 1;
const EXIT_UNREADABLE = 2;

export interface AuditOptions {
  readonly config?: string;
  readonly forwarded?: boolean;
  readonly suggestKeep?: boolean;
  readonly json?: boolean;
}

/** Returns whether all of the file was audited. What could be read counts either way. */
async function addFile(audit: Audit, file: string): Promise<boolean> {
  let isWhole = true;
  try {
    for await (const batch of readBatches(file)) {
      const { rejected, reason } = audit.add(batch);
      if (rejected > 0) printError(`${file}: ${rejected} invalid record(s) were not audited: ${reason}`);
      isWhole &&= rejected === 0;
    }
  } catch (error) {
    const { message } = error as Error;
    printError(message.startsWith(file) ? message : `${file}: ${message}`);
    return false;
  }
  return isWhole;
}

const isForwarded = ({ fate }: Leak): boolean => fate.endsWith('forwarded');

function printLeaks(leaks: readonly Leak[], records: number): void {
  const rows = leaks.map(({ service, key, what, count, fate }) => [service, key || undefined, what, count, fate]);
  if (rows.length > 0) printTable([['SERVICE', 'ATTRIBUTE', 'HOLDS', 'COUNT', 'AGENTCOL'], ...rows]);
  print(`${leaks.length} finding(s) in ${records} record(s); ${leaks.filter(isForwarded).length} would be forwarded.`);
}

function printSuggestion(keep: readonly string[], { json }: AuditOptions): void {
  if (json) printJson({ keep });
  else if (keep.length === 0) print('# No key that is removed looks harmless.');
  else {
    print('# These keys held only numbers and single words. Leave out any that can hold what a user typed.');
    for (const line of stringify({ processors: { capture: { keep } } })
      .trimEnd()
      .split('\n'))
      print(line);
  }
}

export async function auditFiles(files: readonly string[], options: AuditOptions): Promise<void> {
  // A failure must not look like findings to a script, so the code says "unreadable" until the files are read.
  process.exitCode = EXIT_UNREADABLE;
  let audit: Audit;
  try {
    const { processors, labels } = (await loadConfig(options.config)).config;
    // No hash is shown, so any key will do, and the data directory is left alone.
    audit = createAudit({
      processors,
      labels,
      defaultMode: defaultMode(processors.capture, process.env),
      hashKey: randomBytes(32),
    });
  } catch (error) {
    printError(error);
    return;
  }
  let isWhole = true;
  for (const file of files) isWhole = (await addFile(audit, file)) && isWhole;

  if (options.suggestKeep) {
    printSuggestion(audit.suggestedKeep(), options);
    if (isWhole) process.exitCode = 0;
    return;
  }
  const leaks = audit.leaks().filter((leak) => !options.forwarded || isForwarded(leak));
  if (options.json) printJson({ records: audit.records(), findings: leaks });
  else printLeaks(leaks, audit.records());
  if (isWhole) process.exitCode = leaks.length > 0 ? EXIT_FINDINGS : 0;
}
