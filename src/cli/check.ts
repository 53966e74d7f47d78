import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { parseDocument } from 'yaml';
import { loadConfig, readYamlFile } from '../config/load.js';
import { parseBaseline } from '../insights/check/baseline.js';
import { type CheckResult, cannotTell, judge, type Verdict } from '../insights/check/judge.js';
import { gatherRuns, type Sources } from '../insights/check/runs.js';
import { NEW_BASELINE, updateBaseline } from '../insights/check/update.js';
import { writeBaseline } from '../insights/check/write.js';
import { toJunit, toLines, toMarkdown } from './check-report.js';
import { print, printError, printJson } from './output.js';

const EXIT_CODES: Record<Verdict, number> = { pass: 0, fail: 1, unknown: 2 };

export interface CheckOptions {
  readonly baseline: string;
  readonly update?: boolean;
  readonly junit?: string;
  readonly markdown?: string;
  readonly config?: string;
  readonly json?: boolean;
}

/** `notes` tell what `--update` did. */
type Report = CheckResult & { readonly notes?: readonly string[] };

/** Commander gives the words before and after `--` as one list. */
function sourcesIn(words: readonly string[], { json }: CheckOptions): Sources {
  const dashes = process.argv.indexOf('--');
  const command = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  if (words.length === 0) throw new Error('name recordings, or a command after --, as in: -- npm test');
  const commandOutput = (json ? process.stderr : process.stdout).fd;
  return { recordings: words.slice(0, words.length - command.length), command, commandOutput };
}

async function save(file: string, text: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, text);
}

async function compare(sources: Sources, { baseline: file, update, config }: CheckOptions): Promise<Report> {
  // YAML reads a lone carriage return as part of a line, and so a file of them as one comment.
  const text = existsSync(file) ? (await readYamlFile(file)).replace(/\r(?!\n)/g, '\n') : '';
  const { contents, errors } = parseDocument(text);
  const isNew = contents === null && errors.length === 0;
  if (isNew && !update) throw new Error(`${file}: there is no baseline yet; write it from good runs with --update`);
  const baseline = isNew ? NEW_BASELINE : parseBaseline(text, file);
  const { runs, problems } = await gatherRuns((await loadConfig(config)).config, sources);
  if (problems.length > 0) {
    const unchanged = update ? [`${file} was not written`] : [];
    const scenarios = runs.length > 0 && !update ? judge(baseline, runs).scenarios : [];
    return { ...cannotTell(...problems, ...unchanged), scenarios };
  }
  if (!update) return judge(baseline, runs);

  const updated = updateBaseline(baseline, runs);
  const written = writeBaseline(updated.baseline, text);
  // An update lifts no `never`, so runs that break one leave the file as it was.
  const result = judge(parseBaseline(written, file), runs);
  if (result.verdict !== 'pass') return { ...result, notes: [`${file} was not written.`] };
  await save(file, written);
  return { ...result, notes: [...updated.notes, written === text ? `${file} is up to date.` : `Wrote ${file}.`] };
}

export async function check(words: readonly string[], options: CheckOptions): Promise<void> {
  // A failure of the check itself must look neither like a pass nor like a mismatch.
  process.exitCode = EXIT_CODES.unknown;
  let report: Report;
  try {
    report = await compare(sourcesIn(words, options), options);
  } catch (error) {
    report = cannotTell(...(error as Error).message.split('\n'));
  }
  try {
    if (options.junit !== undefined) await save(options.junit, toJunit(report, options.baseline));
    if (options.markdown !== undefined) await save(options.markdown, toMarkdown(report, options.baseline));
    process.exitCode = EXIT_CODES[report.verdict];
  } catch (error) {
    printError(`cannot write the report: ${(error as Error).message}`);
  }
  for (const problem of report.problems) printError(problem);
  if (options.json) printJson(report);
  else print(...toLines(report), ...(report.notes ?? []));
}
