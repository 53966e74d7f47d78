// A collector, a browser tab on its page, and runs to show there.
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { ATTR, CONTENT } from '../../../src/conventions.js';
import { startTestCollector } from '../../support/collector.js';
import { traces } from '../../support/otlp.js';
import { action, makeRun, messages, model, tool, tracked } from '../../support/runs.js';
import { launchBrowser } from './browser.js';

export { action, makeRun, messages, model, tool, tracked };

export const DAY = 86_400_000;
export const PHONE = { viewport: { width: 360, height: 740 } };
export const TABS = ['Actions', 'Events', 'Request', 'Response', 'Graph'];

let browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

/** The test fails if the page throws, breaks its content security policy, or asks anyone but the collector. */
export async function openTab(ui, options = {}) {
  const page = await browser.newPage({ baseURL: ui, viewport: { width: 1280, height: 800 }, ...options });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
  page.on('dialog', (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on('request', (request) => request.url().startsWith(ui) || faults.push(`a request to ${request.url()}`));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  return page;
}

async function stageOn(collector, options) {
  const page = await openTab(collector.ui, options);
  return {
    collector,
    page,
    send: (run, spans = run.spans) =>
      collector.send({ body: traces(spans, { service: run.service, scope: 'agentcol' }) }),
    /** Waits until the text is there. */
    sees: (text, selector = 'main') =>
      expect
        .poll(async () => (await page.locator(selector).allInnerTexts()).join('\n'), { timeout: 20_000 })
        .toContain(text),
  };
}

export const startStage = async (settings = {}, options = {}) => stageOn(await startTestCollector(settings), options);

/** One collector for all tests of a file, which `fill` sends data to. Gives the function that opens a tab on it. */
export function shareStage(settings, fill) {
  const cleanups = [];
  let collector;
  beforeAll(async () => {
    collector = await startTestCollector(settings, { atEnd: (cleanup) => cleanups.unshift(cleanup) });
    await fill(collector);
  });
  afterAll(async () => {
    for (const cleanup of cleanups) await cleanup();
  });
  return (options = {}) => stageOn(collector, options);
}

export const tile = (name) => `.trend:has(h2:text-is("${name}"))`;
export const panel = (name) => `.panel:has(h2:text-is("${name}"))`;

/** The text of each cell, row by row. */
export const rowsIn = (page, selector) =>
  page
    .locator(`${selector} :is(tbody, tfoot) tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())));

export const refund = (options = {}) =>
  makeRun(
    [
      action('message', {
        [ATTR.messageRole]: 'user',
        [CONTENT.input]: messages('user', 'I want $150 back. Write to ada@example.com'),
      }),
      model({ 'gen_ai.request.temperature': 0.25, [CONTENT.system]: 'Be brief.' }),
      tool('check_order_status', { order_id: 'ORD-7' }, { [CONTENT.result]: '{"status":"lost at sea"}' }),
      tool('delete_order', { order_id: 'ORD-7' }, { [ATTR.outcome]: 'blocked', [ATTR.policy]: 'read_only' }),
      action('state_change', tracked('transaction_amount', 150)),
      action('artifact', { [ATTR.artifactNames]: ['receipt.pdf'], [ATTR.artifactVersions]: [2] }),
      action('handoff', { [ATTR.handoffTarget]: 'billing_agent' }),
      action('escalation', { [ATTR.reasonCode]: 'high_value_refund' }),
      action('message', {
        [ATTR.messageRole]: 'agent',
        [CONTENT.output]: messages('assistant', 'A colleague will call.'),
      }),
    ],
    { session: 'chat-1', user: 'customer-3', ...options },
  );

/** Began 20 days ago, and has waited for a laptop for 12. The third run delivers it. */
export function onboarding(session = 'hire/2027.1') {
  const at = (daysAgo) => ({ service: 'hr', agent: 'hr_coordinator', session, time: Date.now() - daysAgo * DAY });
  const call = { [ATTR.toolCallId]: 'call-1' };
  return [
    makeRun(
      [
        model(),
        action('state_change', {
          ...tracked('pending_signals', ['documents_signed']),
          ...tracked('current_step', 'welcome_sent'),
        }),
      ],
      at(20),
    ),
    makeRun(
      [
        tool('order_hardware', {}, { ...call, [ATTR.outcome]: 'pending', [ATTR.waitsFor]: 'long_running' }),
        action('state_change', { ...tracked('pending_signals', []), ...tracked('current_step', 'hardware_ordered') }),
      ],
      at(12),
    ),
    makeRun(
      [
        action('tool_result', { ...call, [ATTR.tool]: 'order_hardware' }),
        action('state_change', tracked('current_step', 'completed')),
      ],
      at(1),
    ),
  ];
}

export const openTabOf = (page, name) =>
  page.getByRole('navigation', { name: 'Views of this run' }).getByRole('link', { name }).click();

/** Opens every card, then every folded text. */
export async function openEverything(page) {
  for (const selector of ['.card-toggle', '.folded > button']) {
    await page.waitForFunction(() => !document.querySelector('.card-body .loading'));
    await page.locator(`${selector}[aria-expanded=false]`).evaluateAll(async (buttons) => {
      for (const button of buttons) {
        button.click();
        await new Promise((resolve) => setTimeout(resolve));
      }
    });
  }
}
