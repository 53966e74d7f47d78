// Where a CPU profile says the time went.
import { readdirSync, readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { join } from 'node:path';
import { markdownTable } from '../figures.js';

const ROWS = 25;
const CHECKOUT = new URL('../..', import.meta.url).href;
const OUR_FOLDER = new RegExp(`^${CHECKOUT}dist/(?!otlp/)(.+)/`);

function functionName({ callFrame: { functionName, url, lineNumber } }: Profiler.ProfileNode): string {
  return `${functionName} ${url && `${url.replace(CHECKOUT, '')}:${lineNumber + 1}`}`.trim();
}

/** The byte walker and the libraries are charged to the folder that called them. */
function folderNames(nodes: Profiler.ProfileNode[]): Map<number, string> {
  const folders = new Map<number, string>();
  // A node comes before its children.
  for (const { id, callFrame, children = [] } of nodes) {
    const folder = OUR_FOLDER.exec(callFrame.url)?.[1] ?? folders.get(id);
    for (const child of children) if (folder) folders.set(child, folder);
    folders.set(id, folder ?? (callFrame.functionName.startsWith('(') ? callFrame.functionName : '(Node, libraries)'));
  }
  return folders;
}

function shares(heading: string, names: string[]): string {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const largest = [...counts].sort(([, left], [, right]) => right - left).slice(0, ROWS);
  return markdownTable(
    ['Time', heading],
    largest.map(([name, count]) => [`${((100 * count) / names.length).toFixed(1)}%`, name]),
  );
}

function summarise({ nodes, samples = [] }: Profiler.Profile): string {
  const functions = new Map(nodes.map((node) => [node.id, functionName(node)]));
  const folders = folderNames(nodes);
  // The first half holds start-up and code that is not yet compiled.
  const busy = samples.slice(samples.length / 2).filter((id) => functions.get(id) !== '(idle)');
  const named = (names: Map<number, string>) => busy.map((id) => names.get(id) as string);
  return `${shares('Folder', named(folders))}\n\n${shares('Function', named(functions))}`;
}

/** Two tables for each thread's profile in the directory. */
export function summariseProfiles(directory: string): string {
  const paths = readdirSync(directory).map((file) => join(directory, file));
  return paths.map((path) => `${path}:\n\n${summarise(JSON.parse(readFileSync(path, 'utf8')))}\n`).join('\n');
}
