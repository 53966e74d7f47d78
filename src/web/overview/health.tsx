// The collector's own doings: what it forwards, and what it keeps out.
import { toWords } from '../../actions/sentence.js';
import { useStatus } from '../data/status.js';
import { useNow } from '../data/use-now.js';
import { capitalised, compact, MINUTE, period, size, whole } from '../format.js';
import { Badge } from '../parts/badge.js';
import { Panel } from '../parts/layout.js';
import { Table } from '../parts/table.js';

const SHOWN_REMOVALS = 50;

const REMOVALS = new Map(
  Object.entries({
    content: 'Prompts, arguments and results',
    dropped: 'Attributes on the drop list',
    temp: 'Temporary state',
    reasoning: 'Reasoning',
    blob: 'Binary data',
    truncated: 'Overlong values, cut',
    utf8: 'Broken characters',
    email: 'E-mail addresses',
    card: 'Card numbers',
    phone: 'Phone numbers',
    iban: 'Bank account numbers',
    ssn: 'Social security numbers',
    ip: 'IP addresses',
  }),
);

export function Exporters() {
  const { exporters } = useStatus();
  const now = useNow();
  return (
    <Panel title="Exporters" aside={exporters.length > 0 && 'Since the collector started'}>
      {exporters.length === 0 ? (
        <p class="panel-body soft">
          Nothing is forwarded. Name Jaeger or any other OTLP backend under <code>exporters</code> in the configuration.
        </p>
      ) : (
        <Table
          rows={exporters}
          keyOf={({ name }) => name}
          columns={[
            {
              name: 'Exporter',
              look: 'main',
              cell: ({ name, address, problem }) => (
                <>
                  <span class="cut">{name}</span>
                  <span class="cut soft small" title={problem ?? address}>
                    {problem ?? address}
                  </span>
                </>
              ),
            },
            {
              name: 'Health',
              cell: ({ problem, oldest_pending_at: oldest = now }) => {
                if (problem) return <Badge tone="bad">Failing</Badge>;
                return now - oldest > MINUTE ? <Badge tone="warn">Behind</Badge> : <Badge tone="good">Healthy</Badge>;
              },
            },
            {
              name: 'Backlog',
              look: 'number',
              cell: ({ backlog_bytes: bytes, oldest_pending_at: oldest }) =>
                oldest === undefined ? 'None' : `${size(bytes)}, ${period(Math.max(0, now - oldest))}`,
            },
            { name: 'Sent', look: 'number extra', cell: (exporter) => compact(exporter.sent_records) },
            { name: 'Dropped', look: 'number extra', cell: (exporter) => compact(exporter.dropped_records) },
          ]}
        />
      )}
    </Panel>
  );
}

export function Privacy({ service }: { service?: string }) {
  const removed = useStatus().removed.filter((row) => row.count > 0 && (!service || row.service === service));
  return (
    <Panel title="Removed for privacy" aside="Since the collector started">
      {removed.length === 0 ? (
        <p class="panel-body soft">Nothing has had to be removed or masked.</p>
      ) : (
        <Table
          rows={removed.toSorted((a, b) => b.count - a.count).slice(0, SHOWN_REMOVALS)}
          keyOf={(row) => `${row.service} ${row.detector}`}
          columns={[
            {
              name: 'What',
              look: 'main',
              cell: ({ detector }) => (
                <span title={detector}>{REMOVALS.get(detector) ?? capitalised(toWords(detector))}</span>
              ),
            },
            { name: 'Service', look: 'soft', cell: (row) => <span class="cut">{row.service}</span> },
            { name: 'Values', look: 'number', cell: (row) => whole(row.count) },
          ]}
        />
      )}
    </Panel>
  );
}
