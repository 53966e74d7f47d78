// The collector's own doings: what it forwards, and what it keeps out.
import { toWords } from '../../actions/sentence.js';
import type { ExporterStatus } from '../../api/answers.js';
import { useStatus } from '../data/status.js';
import { useNow } from '../data/use-now.js';
import { capitalised, compact, MINUTE, period, size, sum, whole } from '../format.js';
import { Badge } from '../parts/badge.js';
import { Panel } from '../parts/layout.js';
import { Table } from '../parts/table.js';

const SHOWN_REMOVALS = 20;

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

/** Only a delivery shows that a backend is up, and only for the moment. */
function Health({ exporter, now }: { exporter: ExporterStatus; now: number }) {
  const { problem, oldest_pending_at: oldest = now, last_sent_at: sent } = exporter;
  if (problem) return <Badge tone="bad">Failing</Badge>;
  if (now - oldest > MINUTE) return <Badge tone="warn">Behind</Badge>;
  if (sent === undefined) return <Badge tone="plain">Nothing sent yet</Badge>;
  return now - sent > MINUTE ? (
    <Badge tone="plain">Idle for {period(now - sent)}</Badge>
  ) : (
    <Badge tone="good">Healthy</Badge>
  );
}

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
                  <span class="name">{name}</span>
                  <span class={problem ? 'name problem small' : 'name soft small'}>{problem ?? address}</span>
                </>
              ),
            },
            {
              name: 'Health',
              cell: (exporter) => <Health exporter={exporter} now={now} />,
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
  const largest = removed.toSorted((a, b) => b.count - a.count);
  const rest = largest.slice(SHOWN_REMOVALS);
  return (
    <Panel title="Removed for privacy" aside="Since the collector started">
      {removed.length === 0 ? (
        <p class="panel-body soft">Nothing has had to be removed or masked.</p>
      ) : (
        <Table
          rows={largest.slice(0, SHOWN_REMOVALS)}
          rest={
            rest.length > 0
              ? { detector: 'all_others', service: '', count: sum(rest.map((row) => row.count)) }
              : undefined
          }
          keyOf={(row) => `${row.service} ${row.detector}`}
          columns={[
            {
              name: 'What',
              look: 'main',
              cell: ({ detector }) => (
                <span title={detector}>{REMOVALS.get(detector) ?? capitalised(toWords(detector))}</span>
              ),
            },
            { name: 'Service', look: 'soft', cell: (row) => <span class="name">{row.service}</span> },
            { name: 'Values', look: 'number', cell: (row) => whole(row.count) },
          ]}
        />
      )}
    </Panel>
  );
}
