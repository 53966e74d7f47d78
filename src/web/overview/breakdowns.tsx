// The period's totals by agent, model and tool. Each line leads to its runs.
import type { AgentReport } from '../../actions/action.js';
import { type Query, withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { duration, SECOND } from '../format.js';
import { BreakdownTable, failureColumn, type Line, measureColumn } from '../parts/breakdown-table.js';
import { Panel } from '../parts/layout.js';
import type { Column } from '../parts/table.js';

const LATENCY_EVERY_MS = 5 * SECOND;

const SPEND = [
  measureColumn('Tokens in', 'input_tokens', 'extra'),
  measureColumn('Tokens out', 'output_tokens', 'extra'),
  measureColumn('Cost', 'cost_usd'),
];

export function Agents({ filter }: { filter: Query }) {
  const report = useAnswer<{ agents: AgentReport[] }>(withQuery('/api/report', filter), LATENCY_EVERY_MS).value;
  const latency = (name: string, measure: 'avg_duration_ms' | 'p95_duration_ms'): Column<Line> => ({
    name,
    look: 'number extra',
    cell: ({ key }) =>
      key &&
      duration(report?.agents.find(({ service, agent }) => service === key.service && agent === key.agent)?.[measure]),
  });
  return (
    <Panel title="Agents">
      <BreakdownTable
        noun="agent"
        by={['service', 'agent']}
        filter={filter}
        sort="cost_usd"
        thenBy="runs"
        empty="No agent ran in this period."
        columns={[
          { name: 'Service', look: 'extra soft', cell: ({ key }) => <span class="name">{key?.service}</span> },
          measureColumn('Runs', 'runs'),
          failureColumn('Failed', 'run_errors'),
          measureColumn('Escalations', 'escalations', 'extra'),
          latency('Average', 'avg_duration_ms'),
          latency('95th pct.', 'p95_duration_ms'),
          ...SPEND,
        ]}
      />
    </Panel>
  );
}

export const Models = ({ filter }: { filter: Query }) => (
  <Panel title="Models">
    <BreakdownTable
      noun="model"
      by={['model']}
      filter={filter}
      sort="cost_usd"
      thenBy="model_calls"
      empty="No model was asked in this period."
      columns={[measureColumn('Calls', 'model_calls'), failureColumn('Failed', 'model_errors'), ...SPEND]}
    />
  </Panel>
);

export const Tools = ({ filter }: { filter: Query }) => (
  <Panel title="Top tools">
    <BreakdownTable
      noun="tool"
      by={['tool']}
      filter={filter}
      sort="tool_errors"
      thenBy="tool_calls"
      empty="No tool was called in this period."
      columns={[
        measureColumn('Calls', 'tool_calls'),
        measureColumn('Blocked', 'blocked'),
        failureColumn('Failed', 'tool_errors'),
      ]}
    />
  </Panel>
);
