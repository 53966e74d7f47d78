import { useStatus } from '../data/status.js';
import { Snippet } from '../parts/copy.js';

/** An address that means every interface is reached by the name that this page was. */
const reachable = (url: string): string => url.replace(/\/\/(0\.0\.0\.0|\[::\])(?=:)/, `//${location.hostname}`);

export function FirstSteps() {
  const { http, grpc, needs_token } = useStatus().otlp;
  const variables = {
    OTEL_EXPORTER_OTLP_ENDPOINT: reachable(http ?? grpc ?? ''),
    OTEL_EXPORTER_OTLP_PROTOCOL: http ? 'http/protobuf' : 'grpc',
    OTEL_SERVICE_NAME: 'my-agent',
    ...(needs_token && { OTEL_EXPORTER_OTLP_HEADERS: 'x-api-key=YOUR_INGEST_TOKEN' }),
  };
  return (
    <section class="panel first-steps">
      <h2>No agent has reported yet</h2>
      <p class="soft">
        Set these variables where your agent runs, and start it. Its first run will appear here by itself.
      </p>
      <Snippet
        code={Object.entries(variables)
          .map(([name, value]) => `export ${name}=${value}`)
          .join('\n')}
      />
      <p class="soft">If it is a Node.js program that does not set up OpenTelemetry itself, start it like this:</p>
      <Snippet code="node --import agentcol/register app.js" />
      <p class="soft">To look around first, play the example agents through a scratch collector:</p>
      <Snippet code="agentcol demo" />
      <p class="still-going" role="status">
        <span class="pulse" /> Listening
      </p>
    </section>
  );
}
