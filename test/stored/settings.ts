/** With content, a budget that `RETRIED_EVENT` exceeds, and one exporter. */
export const storedSettings = (directory, backendUrl) => ({
  processors: { capture: { default: 'SPAN_AND_EVENT' }, hash_key: 'the key of the stored fixtures' },
  exporters: { 'otlp_http/backend': { endpoint: backendUrl } },
  alerts: { budgets: [{ agent: 'researcher', usd: 1, per: '24h' }] },
  storage: { directory },
});

export const RETRIED_EVENT = {
  agent_id: 'researcher',
  event_type: 'llm_call',
  model: 'gpt-4o',
  input_tokens: 1_000_000,
  metadata: { event_id: 'e1' },
};
