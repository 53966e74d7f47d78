import type { Pattern, Patterns } from '../insights/answers.js';
import { formatPath, formatShare } from '../insights/compare/wording.js';
import { connect, type FilterOptions, queryOf } from './client.js';
import { formatCost, formatTime, plural } from './format.js';
import { print, printJson } from './output.js';

function linesOf(pattern: Pattern): string[] {
  const { id, path, outcome, error_type, error_frame, runs, in_progress, share, is_new, examples } = pattern;
  const error = [error_type, error_frame && `at ${error_frame}`].filter(Boolean).join(' ');
  const heading = [
    `${plural(runs, 'run')} (${formatShare(share)})`,
    outcome === 'error' ? `error ${error}`.trim() : `${outcome}${error && `, after ${error}`}`,
    pattern.escalated && 'escalated',
    in_progress > 0 && `${in_progress} in progress`,
    formatCost(pattern),
    is_new && 'NEW',
  ];
  return [
    heading.filter(Boolean).join('  '),
    `  ${formatPath(path)}`,
    `  seen from ${formatTime(pattern.first_seen)} to ${formatTime(pattern.last_seen)}`,
    `  pattern ${id}, such as ${examples.join(' ')}`,
  ];
}

export async function patterns(options: FilterOptions): Promise<void> {
  const api = await connect(options);
  const answer = await api.get<Patterns>('/api/patterns', queryOf(options));
  if (options.json) return printJson(answer);
  const { rest } = answer;
  if (answer.patterns.length === 0) return print('No patterns.');
  print(...answer.patterns.flatMap((pattern) => ['', ...linesOf(pattern)]).slice(1));
  if (rest.patterns > 0)
    print(
      '',
      `And ${plural(rest.runs, 'run')} in ${plural(rest.patterns, 'other pattern')}: raise --limit, or filter.`,
    );
}
