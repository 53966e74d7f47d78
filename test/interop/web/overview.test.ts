import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ATTR } from '../../../src/conventions.js';
import { startBackend } from '../../support/backend.js';
import { temporaryDirectory } from '../../support/collector.js';
import { DAY, makeRun, model, panel, refund, startStage, tile, tool } from './stage.js';

test('an empty collector shows the variables to set, until the first run arrives', async () => {
  const { collector, page, send, sees } = await startStage();
  await page.goto('/');
  await sees(`export OTEL_EXPORTER_OTLP_ENDPOINT=${collector.http}`);
  await send(refund());
  await sees('100%', tile('Escalation rate'));
});

test('the figures, tables and privacy counts are those of what was sent', async () => {
  const { page, send, sees } = await startStage({
    exporters: { file: { path: join(temporaryDirectory(), 'out.jsonl') } },
  });
  await send(refund({ mode: 'SPAN_ONLY' }));
  await send(makeRun([model(), tool('web_search')], { agent: 'researcher', ending: { [ATTR.errorType]: 'Timeout' } }));
  await send(makeRun([model({ [ATTR.requestModel]: 'home-made' })], { agent: 'researcher' }));
  await send(makeRun([model()], { agent: 'researcher' }));
  await send(makeRun([model()], { time: Date.now() - 3 * DAY }));
  await page.goto('/');
  await sees('4\n\nwith 2 tool calls', tile('Runs'));
  await sees('25%', tile('Error rate'));
  await sees('4.4K', tile('Tokens'));
  await sees('$0.011 + unpriced', tile('Cost'));
  await sees('check_order_status', panel('Top tools'));
  await sees('home-made', panel('Models'));
  await sees('Healthy', panel('Exporters'));
  await sees('E-mail addresses', panel('Removed for privacy'));
  await sees('AgentError', panel('Open alerts'));

  await page.getByRole('link', { name: '7d' }).click();
  await sees('5\n\nwith 2 tool calls', tile('Runs'));
  await page.getByRole('link', { name: 'By agent' }).click();
  await sees('researcher', '.legend');
  await page.getByRole('link', { name: 'By model' }).click();
  await sees('home-made', '.legend');
  const chart = page.locator(`${tile('Model calls')} .u-over`);
  await chart.hover({ position: { x: (await chart.boundingBox()).width - 2, y: 20 } });
  await sees('gpt-4o', '.chart-tip');

  await page.getByRole('link', { name: 'web_search' }).click();
  await sees('Used web search');
  expect(await page.locator('tbody tr').count()).toBe(1);
});

test('an exporter that cannot deliver is shown as failing, with its backlog', async () => {
  const backend = await startBackend({ reply: () => ({ status: 503 }) });
  onTestFinished(backend.close);
  const { page, send, sees } = await startStage({ exporters: { 'otlp_http/jaeger': { endpoint: backend.httpUrl } } });
  await send(refund());
  await page.goto('/');
  await sees('Failing', panel('Exporters'));
  await sees('KiB', panel('Exporters'));
});

test('a budget pauses its agent, and the page resumes and pauses it', async () => {
  const { collector, page, send, sees } = await startStage({
    alerts: { budgets: [{ agent: 'support_agent', usd: 0.003 }] },
  });
  const isPaused = async () => (await (await fetch(`${collector.http}/budget?agent=support_agent`)).json()).paused;
  await send(refund());
  await page.goto('/');
  await sees('$0.0035 of $0.003 in 24 hours', panel('Budgets'));
  expect(await isPaused()).toBe(true);
  await page.getByRole('button', { name: 'Resume support_agent' }).click();
  await expect.poll(isPaused).toBe(false);
  await page.getByRole('button', { name: 'Pause support_agent' }).click();
  await expect.poll(isPaused).toBe(true);
  await sees('Paused', panel('Budgets'));
});

test('the page shows each tenant that a budget paused, and resumes one', async () => {
  const { collector, page, sees } = await startStage({
    labels: { tenant: 'tenant.id' },
    alerts: { budgets: [{ each: 'label.tenant', tokens: 10 }] },
  });
  const events = [...'abcdef'].map((tenant, rank) => ({
    agent_id: 'a',
    event_type: 'llm_call',
    input_tokens: 20 - rank,
    labels: { tenant },
  }));
  await fetch(`${collector.http}/events`, { method: 'POST', body: JSON.stringify(events) });
  await page.goto('/');
  await sees('Tenant a', panel('Budgets'));
  await sees('Over its budget', panel('Budgets'));
  await page.getByRole('button', { name: 'Resume f' }).click();
  await expect
    .poll(async () => (await collector.api('budgets')).pauses.map(({ id }) => id).sort())
    .toEqual([...'abcde']);
});

test('when the collector goes away the page says so, keeps what it had, and carries on after a restart', async () => {
  const { collector, page, send, sees } = await startStage();
  const run = refund();
  await send(run, run.spans.slice(0, 3));
  await page.goto(run.path);
  await sees('Checked order status');
  await collector.close();
  await sees('The collector is not answering.', '[role=alert]');
  await sees('Checked order status');

  const again = await startStage({
    storage: { directory: collector.directory },
    ui: { endpoint: new URL(collector.ui).host },
  });
  await again.send(run, run.spans.slice(3));
  await sees('escalated to a person');
  await expect.poll(() => page.getByRole('alert').count()).toBe(0);
});
