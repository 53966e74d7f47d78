// The period's totals by agent, model and tool. Each line leads to its runs.
import type { AgentReport, Summary } from '../../actions/action.js';
import { type Query, withQuery } from '../address.js';
import { compact, cost, duration, largestFirst, NONE, percent, whole } from '../format.js';
import { Meter, Panel } from '../parts/layout.js';
import { Table } from '../parts/table.js';

const SHOWN = 8;

const RunsLink = ({ name, filter }: { name: string; filter: Query }) => (
  <a class="row-link cut" href={withQuery('/runs', filter)}>
    {name}
  </a>
);

const ofMore = (total: number): string | undefined => (total > SHOWN ? `${SHOWN} of ${whole(total)}` : undefined);
const orNone = (value: number | undefined, format: (value: number) => string): string => (value ? format(value) : NONE);

export function Agents({ agents, filter }: { agents: readonly AgentReport[]; filter: Query }) {
  return (
    <Panel title="Agents" aside={ofMore(agents.length)}>
      <Table
        rows={agents.toSorted((a, b) => b.invocations - a.invocations).slice(0, SHOWN)}
        keyOf={({ service, agent }) => `${service} ${agent}`}
        columns={[
          {
            name: 'Agent',
            look: 'main',
            cell: ({ agent, service }) => <RunsLink name={agent} filter={{ ...filter, service, agent }} />,
          },
          { name: 'Service', look: 'extra soft', cell: ({ service }) => <span class="cut">{service}</span> },
          { name: 'Invoked', look: 'number', cell: (line) => whole(line.invocations) },
          { name: 'Failed', look: 'number', cell: (line) => orNone(line.error_rate, percent) },
          { name: 'Escalated', look: 'number extra', cell: (line) => orNone(line.escalation_rate, percent) },
          { name: 'Average', look: 'number extra', cell: (line) => duration(line.avg_duration_ms) },
          { name: '95th pct.', look: 'number extra', cell: (line) => duration(line.p95_duration_ms) },
          { name: 'Tokens', look: 'number extra', cell: (line) => compact(line.input_tokens + line.output_tokens) },
          { name: 'Cost', look: 'number', cell: cost },
        ]}
      />
    </Panel>
  );
}

export function Models({ summary, filter }: { summary: Summary; filter: Query }) {
  const models = Object.entries(summary.models).sort(
    ([, a], [, b]) => b.cost_usd - a.cost_usd || b.model_calls - a.model_calls,
  );
  return (
    <Panel title="Models" aside={ofMore(models.length)}>
      {models.length === 0 ? (
        <p class="panel-body soft">No model was asked in this period.</p>
      ) : (
        <Table
          rows={models.slice(0, SHOWN)}
          keyOf={([model]) => model}
          columns={[
            { name: 'Model', look: 'main', cell: ([model]) => <RunsLink name={model} filter={{ ...filter, model }} /> },
            { name: 'Calls', look: 'number', cell: ([, totals]) => whole(totals.model_calls) },
            { name: 'Failed', look: 'number extra', cell: ([, totals]) => orNone(totals.model_errors, whole) },
            {
              name: 'Tokens',
              look: 'number',
              cell: ([, totals]) => compact(totals.input_tokens + totals.output_tokens),
            },
            { name: 'Cost', look: 'number', cell: ([, totals]) => cost(totals) },
          ]}
        />
      )}
    </Panel>
  );
}

export function Tools({ summary, filter }: { summary: Summary; filter: Query }) {
  const tools = largestFirst(summary.tool_calls);
  const failures = new Map(Object.entries(summary.tool_errors_by_name));
  const most = tools[0]?.[1] ?? 1;
  return (
    <Panel title="Top tools" aside={ofMore(tools.length)}>
      {tools.length === 0 ? (
        <p class="panel-body soft">No tool was called in this period.</p>
      ) : (
        <Table
          rows={tools.slice(0, SHOWN)}
          keyOf={([tool]) => tool}
          columns={[
            { name: 'Tool', look: 'main', cell: ([tool]) => <RunsLink name={tool} filter={{ ...filter, tool }} /> },
            {
              name: 'Calls',
              look: 'number',
              cell: ([, calls]) => (
                <span class="metered">
                  {whole(calls)} <Meter share={calls / most} />
                </span>
              ),
            },
            { name: 'Failed', look: 'number', cell: ([tool]) => orNone(failures.get(tool) ?? 0, whole) },
          ]}
        />
      )}
    </Panel>
  );
}
