import type { Status } from '../../api/answers.js';
import { useStatus } from '../data/status.js';
import { useOutage } from '../data/use-answer.js';
import { count } from '../format.js';
import { Snippet } from '../parts/copy.js';

/** An address that means every interface is reached by the name that this page was. */
const reachable = (url: string): string => url.replace(/\/\/(0\.0\.0\.0|\[::\])(?=:)/, `//${location.hostname}`);

function Arrivals({ received: { traces, logs, metrics } }: Pick<Status, 'received'>) {
  const amounts = Object.entries({ span: traces, 'log record': logs, metric: metrics }).filter(
    ([, amount]) => amount > 0,
  );
  if (amounts.length === 0) return null;
  return (
    <p class="arrivals warn">
      The connection works: {amounts.map(([noun, amount]) => count(amount, noun)).join(', ')} arrived, but no agent's
      run is among them. The collector looks for spans of agents, model calls and tools. Switch on your framework's
      tracing, or add the hooks.
    </p>
  );
}

export function FirstSteps() {
  const { otlp, received, version } = useStatus();
  const { http, grpc, needs_token } = otlp;
  const isCutOff = useOutage() !== undefined;
  const variables = {
    OTEL_EXPORTER_OTLP_ENDPOINT: reachable(http ?? grpc ?? ''),
    OTEL_EXPORTER_OTLP_PROTOCOL: http ? 'http/protobuf' : 'grpc',
    OTEL_SERVICE_NAME: 'my-agent',
    ...(needs_token && { OTEL_EXPORTER_OTLP_HEADERS: 'x-api-key=YOUR_INGEST_TOKEN' }),
  };
  return (
    <section class="panel first-steps">
      <h2>No agent has reported yet</h2>
      <Arrivals received={received} />
      <p class="soft">
        Set these variables where your agent runs, and start it. Its first run will appear here by itself.
      </p>
      <Snippet
        code={Object.entries(variables)
          .map(([name, value]) => `export ${name}=${value}`)
          .join('\n')}
      />
      <p class="soft">
        A Node.js program that does not set up OpenTelemetry itself needs the hooks. Pack them in agentcol's checkout:
      </p>
      <Snippet code="npm run pack:hooks -- --pack-destination /tmp" />
      <p class="soft">Then install them in the program's folder, and start it with them:</p>
      <Snippet code={`npm install /tmp/agentcol-hooks-${version}.tgz\nnode --import agentcol-hooks/register app.js`} />
      <p class="soft">To look around first, play the example agents from the folder where agentcol is installed:</p>
      <Snippet code="npx agentcol demo" />
      <p class="still-going" role="status">
        <span class={isCutOff ? 'pulse still' : 'pulse'} /> {isCutOff ? 'No connection' : 'Listening'}
      </p>
    </section>
  );
}
