import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { type ConfigDocument, type Path, type Problem, readDocument } from './document.js';
import { remedyOf, replacementOf, unknownKeyRemedy } from './remedies.js';
import { type Config, configSchema } from './schema.js';
import { SettingError } from './setting-error.js';

/** Its message has a line for each problem: `FILE:LINE: KEY: remedy`. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';

  constructor(file: string | undefined, problems: readonly Problem[]) {
    const lines = problems
      .toSorted((left, right) => (left.line ?? 0) - (right.line ?? 0))
      .map(({ line, key, message }) =>
        [[file, line].filter(Boolean).join(':'), key, message].filter(Boolean).join(': '),
      );
    super([...new Set(lines)].join('\n'));
  }
}

export interface LoadedConfig {
  readonly config: Config;
  /** Undefined on the defaults. */
  readonly file: string | undefined;
  /** Gives a `SettingError` its file and line. Other errors come back as they are. */
  explain(error: unknown): unknown;
}

/** Issues that the other reading of a value could mend. */
const MISREADINGS = ['invalid_type', 'invalid_union', 'invalid_value'];

function check<Data>(
  schema: z.ZodType<Data>,
  data: unknown,
): { data: Data; error?: undefined } | { error: z.ZodError } {
  // Set globally, since some sections parse their parts by themselves.
  z.config({ customError: remedyOf });
  try {
    return { data: schema.parse(data) };
  } catch (error) {
    if (error instanceof z.ZodError) return { error };
    throw error;
  } finally {
    z.config({ customError: undefined });
  }
}

function problemsOf(issue: z.core.$ZodIssue, document: ConfigDocument): Problem[] {
  const at = (path: Path, message: string): Problem => ({ line: document.lineOf(path), key: path.join('.'), message });
  if (issue.code !== 'unrecognized_keys') return [at(issue.path, issue.message)];
  return issue.keys.map((key) => {
    const path = [...issue.path, key];
    return at(path, replacementOf(path) ?? unknownKeyRemedy(key, issue.message));
  });
}

/** Throws a `ConfigError`. `file` is only for messages. */
export function checkDocument<Data>(document: ConfigDocument, schema: z.ZodType<Data>, file?: string): Data {
  if (document.problems.length > 0) throw new ConfigError(file, document.problems);
  let result = check(schema, document.data());
  const rereadAny = (issues: z.core.$ZodIssue[]): boolean =>
    issues.filter(({ code, path }) => MISREADINGS.includes(code) && document.reread(path)).length > 0;
  while (result.error && rereadAny(result.error.issues)) result = check(schema, document.data());
  if (result.error)
    throw new ConfigError(
      file,
      result.error.issues.flatMap((issue) => problemsOf(issue, document)),
    );
  return result.data;
}

/** Throws a `ConfigError`. `file` is only for messages. */
export function parseConfig(source: string, file?: string, environment = process.env): LoadedConfig {
  const document = readDocument(source, environment);
  return {
    config: checkDocument(document, configSchema, file),
    file,
    explain(error) {
      if (!(error instanceof SettingError)) return error;
      const { key, message } = error;
      return new ConfigError(file, [{ line: document.lineOf(document.pathOf(key)), key, message }]);
    },
  };
}

const UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'this is a directory; name the YAML file',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'the file is not in UTF-8; save it as UTF-8',
};

/** Throws a `ConfigError`. */
export async function readYamlFile(file: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new ConfigError(file, [{ line: undefined, key: '', message: UNREADABLE[code] ?? message }]);
  }
}

/** Without a file, the defaults. */
export async function loadConfig(file?: string, environment = process.env): Promise<LoadedConfig> {
  return parseConfig(file === undefined ? '' : await readYamlFile(file), file, environment);
}
