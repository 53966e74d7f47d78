import { dryRun } from '../alerts/dry-run.js';
import type { Preview } from '../sampling/preview.js';
import { formatTime, plural } from './format.js';
import { loadChecked } from './load-checked.js';
import { print, printJson, printTable } from './output.js';

function printPreview({ exporter, kept, left_out }: Preview): void {
  print('', `${exporter} would keep ${kept.length} of ${plural(kept.length + left_out.length, 'trace')}.`);
  if (kept.length === 0) return;
  printTable([['TRACE', 'REASON', 'AGENT'], ...kept.map(({ trace_id, reason, agent }) => [trace_id, reason, agent])]);
}

export async function testRules(files: string[], options: { config?: string; json?: boolean }): Promise<void> {
  const { config } = await loadChecked(options.config);
  const result = await dryRun(config, files);
  if (options.json) return printJson(result);

  const { actions, runs, alerts, sampling = [], problems } = result;
  if (alerts.length > 0) {
    printTable([
      ['TIME', 'ALERT', 'SEVERITY', 'RUN', 'SUMMARY'],
      ...alerts.map(({ time, name, severity, run_id, summary }) => [formatTime(time), name, severity, run_id, summary]),
    ]);
    print('');
  }
  print(`${plural(alerts.length, 'alert')} would fire on ${plural(actions, 'action')} in ${plural(runs, 'run')}.`);
  const silent = config.alerts.rules.filter((rule) => !alerts.some(({ name }) => name === rule.name));
  if (silent.length > 0) print(`Rules that matched nothing: ${silent.map(({ name }) => name).join(', ')}.`);
  if (options.config === undefined) print('Only the built-in alerts ran. Name your rules with --config FILE.');
  for (const preview of sampling) printPreview(preview);
  print(...problems);
}
