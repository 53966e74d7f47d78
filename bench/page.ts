// `npx tsx bench/page.ts`: the page in Chromium on one run of 10,000 actions, and the way from a span to its card.
import { randomBytes } from 'node:crypto';
import { ATTR } from '../src/conventions.js';
import { launchBrowser } from '../test/interop/web/browser.js';
import { startAgentcol } from './agentcol.js';

const ACTIONS = 10_000;
const ROUNDS = 5;
const SCROLL_FRAMES = 300;

const collector = await startAgentcol({});
const browser = await launchBrowser();
const page = await browser.newPage({ baseURL: collector.uiUrl, viewport: { width: 1280, height: 800 } });
const began = Date.now() - 60_000;

/** Model calls and tool calls by turns, from the action numbered `first`. */
async function send(traceId: string, first: number, count: number): Promise<void> {
  const spans = Array.from({ length: count }, (_, offset) => {
    const index = first + offset;
    const own =
      index % 2 === 0
        ? { [ATTR.kind]: 'tool_call', [ATTR.tool]: `read_page_${index % 40}` }
        : { [ATTR.kind]: 'model_call', [ATTR.requestModel]: 'gpt-4o', [ATTR.inputTokens]: '900' };
    const attributes = Object.entries({ [ATTR.agent]: 'reader', [ATTR.invocationId]: traceId, ...own });
    return {
      traceId,
      spanId: randomBytes(8).toString('hex'),
      parentSpanId: traceId.slice(16),
      name: 'action',
      startTimeUnixNano: `${began + 5 * index}000000`,
      endTimeUnixNano: `${began + 5 * index + 4}000000`,
      attributes: attributes.map(([key, stringValue]) => ({ key, value: { stringValue } })),
    };
  });
  const body = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ scope: { name: 'agentcol' }, spans }] }] });
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`http://${collector.http}/v1/traces`, { method: 'POST', headers, body });
  if (!response.ok) throw new Error(await response.text());
}

/** Checked on every frame, since Playwright's own waits back off. */
const shows = (selector: string, text = ''): Promise<unknown> =>
  page.evaluate(`(async () => {
    while (!document.querySelector('${selector}')?.textContent.includes('${text}')) await new Promise(requestAnimationFrame);
  })()`);
const showsCount = (actions: number): Promise<unknown> => shows('.tabs', ` ${actions.toLocaleString('en')}`);
const click = (selector: string): Promise<unknown> => page.evaluate(`document.querySelector('${selector}').click()`);

async function time(
  name: string,
  prepare: (round: number) => Promise<unknown>,
  work: (round: number) => Promise<unknown>,
) {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await prepare(round);
    const start = performance.now();
    await work(round);
    times.push(Math.round(performance.now() - start));
  }
  console.log(`${name}: median ${times.toSorted((a, b) => a - b)[ROUNDS >> 1]} ms of ${times.join(', ')}`);
}

async function timeNewCard(actions: number): Promise<string> {
  const trace = randomBytes(16).toString('hex');
  await send(trace, 0, actions);
  await page.goto(`/runs/${trace}`);
  await showsCount(actions);
  await time(
    `acknowledged span to card, run of ${actions}`,
    (round) => page.waitForTimeout(1000).then(() => send(trace, actions + round, 1)),
    (round) => showsCount(actions + round + 1),
  );
  return `/runs/${trace}`;
}

try {
  await timeNewCard(10);
  const path = await timeNewCard(ACTIONS);
  const open = (): Promise<unknown> => page.goto(path).then(() => shows('.card'));
  await time('open the run', () => page.goto('/alerts'), open);
  await time('open a card', open, () => click('.card-toggle').then(() => shows('.card-body')));
  await time('Events tab', open, () => click('a[href$=events]').then(() => shows('.event')));
  await time('Graph tab', open, () => click('a[href$=graph]').then(() => shows('.node')));
  await open();
  const frames: number[] = await page.evaluate(`(async () => {
    const times = [];
    for (let frame = 0; frame <= ${SCROLL_FRAMES}; frame++) { scrollBy(0, 100); times.push(await new Promise(requestAnimationFrame)); }
    return times.slice(1).map((time, index) => Math.round(time - times[index])).sort((a, b) => a - b);
  })()`);
  console.log(`frames while scrolling: median ${frames[SCROLL_FRAMES / 2]} ms, p95 ${frames[SCROLL_FRAMES * 0.95]} ms`);
} finally {
  await browser.close();
  await collector.stop();
}
