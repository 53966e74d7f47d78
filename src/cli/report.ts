import type { AgentReport } from '../actions/action.js';
import { formatAverage, formatLabelCounts } from '../actions/score-text.js';
import { connect, type FilterOptions, queryOf } from './client.js';
import { formatCost, formatDuration, sumOf } from './format.js';
import { type Columns, tableOf } from './lists.js';
import { type Cell, print, printJson, printTable } from './output.js';

const percent = (share: number | undefined): string | undefined =>
  share === undefined ? undefined : `${Number((share * 100).toPrecision(3))}%`;

const COLUMNS: Columns<AgentReport> = {
  AGENT: (line) => line.agent,
  SERVICE: (line) => line.service,
  INVOCATIONS: (line) => line.invocations,
  AVERAGE: (line) => formatDuration(line.avg_duration_ms),
  P95: (line) => formatDuration(line.p95_duration_ms),
  ERRORS: (line) => percent(line.error_rate),
  ESCALATED: (line) => percent(line.escalation_rate),
  'TOOL CALLS': (line) => sumOf(line.tool_calls),
  'TOKENS IN': (line) => line.input_tokens,
  'TOKENS OUT': (line) => line.output_tokens,
  COST: formatCost,
};

const mostFirst = (counts: Readonly<Record<string, number>>): [string, number][] =>
  Object.entries(counts).sort(([, left], [, right]) => right - left);

function printSection(header: string[], rows: Cell[][]): void {
  if (rows.length === 0) return;
  print('');
  printTable([header, ...rows]);
}

export async function report(options: FilterOptions): Promise<void> {
  const api = await connect(options);
  const { agents } = await api.get<{ agents: AgentReport[] }>('/api/report', queryOf(options));
  if (options.json) return printJson({ agents });
  if (agents.length === 0) return print('No actions.');
  printTable(tableOf(COLUMNS, agents));
  printSection(
    ['AGENT', 'TOOL', 'CALLS', 'ERRORS'],
    agents.flatMap(({ agent, tool_calls, tool_errors_by_name }) => {
      const errors = new Map(Object.entries(tool_errors_by_name));
      return mostFirst(tool_calls).map(([tool, calls]) => [agent, tool, calls, errors.get(tool) ?? 0]);
    }),
  );
  printSection(
    ['AGENT', 'ESCALATION REASON', 'COUNT'],
    agents.flatMap(({ agent, escalation_reasons }) => mostFirst(escalation_reasons).map((entry) => [agent, ...entry])),
  );
  printSection(
    ['AGENT', 'SCORE', 'COUNT', 'AVERAGE', 'LOWEST', 'HIGHEST', 'LABELS'],
    agents.flatMap(({ agent, scores }) =>
      Object.entries(scores).map(([name, of]) => [
        agent,
        name,
        of.count,
        formatAverage(of),
        of.min,
        of.max,
        formatLabelCounts(of),
      ]),
    ),
  );
}
