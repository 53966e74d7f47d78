import { expect, test } from 'vitest';
import { ATTR, CONTENT } from '../../../src/conventions.js';
import { captureNames, loadCapture, SECRETS } from '../../support/captures.js';
import { traces } from '../../support/otlp.js';
import { sendRelease, sendScores } from './releases.js';
import {
  action,
  makeRun,
  messages,
  model,
  openEverything,
  openTabOf,
  PHONE,
  startStage,
  TABS,
  tool,
  tracked,
} from './stage.js';

const TEXTS = {
  markup: `"'><img src=/planted onerror=alert(1)><script>alert(2)</script><a href=/planted>x</a>`,
  markdown: '![x](/planted) [y](javascript:alert(3)) **z** {{7*7}} /planted?&b=%zz#c\\..',
  'a name that objects have': '__proto__',
  'reordering and length': `\u202eright-to-left${'W'.repeat(230)}`,
};

/** Without this, an id that reads as prose would be hashed, and never reach the page. */
const processors = { capture: { keep: [ATTR.user, ATTR.session] } };

const runOf = (text) =>
  makeRun(
    [
      action('message', { [ATTR.messageRole]: 'user', [CONTENT.input]: messages('user', text) }),
      model({
        [ATTR.provider]: text,
        [ATTR.requestModel]: text,
        'gen_ai.request.stop_sequences': [text],
        [CONTENT.system]: text,
        [CONTENT.output]: messages(text, text),
        [text]: text,
      }),
      tool(
        text,
        { [text]: text },
        { [ATTR.toolCallId]: text, [CONTENT.result]: JSON.stringify({ [text]: text }), [ATTR.errorType]: text },
      ),
      tool(text, {}, { [ATTR.outcome]: 'blocked', [ATTR.policy]: text, [ATTR.reasonCode]: text }),
      tool(
        text,
        {},
        {
          [ATTR.outcome]: 'pending',
          [ATTR.waitsFor]: text,
          [CONTENT.result]: `${'['.repeat(5000)}${']'.repeat(5000)}`,
        },
      ),
      action('state_change', {
        ...tracked('current_step', text),
        ...tracked(text, text),
        [CONTENT.stateDelta]: JSON.stringify({ [text]: text }),
      }),
      action('artifact', { [ATTR.artifactNames]: [text], [ATTR.artifactVersions]: [text] }),
      action('handoff', { [ATTR.handoffTarget]: text }),
      action('escalation', { [ATTR.reasonCode]: text, [CONTENT.reason]: text }),
      action('evaluation', {
        [ATTR.evaluationName]: text,
        [ATTR.evaluationLabel]: text,
        [CONTENT.evaluationExplanation]: text,
      }),
      action('error', { [ATTR.errorType]: text }),
      action('message', { [ATTR.messageRole]: 'agent', [CONTENT.output]: messages('assistant', text) }),
    ],
    { service: text, agent: text, session: text, user: text, invocation: text, mode: 'SPAN_AND_EVENT' },
  );

async function expectInert(page) {
  const found = await page.evaluate(() => ({
    elements: document.querySelectorAll('main :is(img, script, iframe, style, object, [onerror])').length,
    strayLinks: [...document.querySelectorAll('a')]
      .map((link) => link.href)
      .filter((href) => {
        const { origin, pathname } = new URL(href);
        const views = /^\/(|explore|compare|patterns|escalations|(runs|sessions|alerts)(\/[^/]+)?)$/;
        return origin !== location.origin || !views.test(pathname);
      }),
    linksInContent: document.querySelectorAll('.recorded *').length,
    overflow: document.documentElement.scrollWidth > document.documentElement.clientWidth,
    broken: /could not be (drawn|loaded)/.test(document.body.textContent),
  }));
  expect(found, page.url()).toEqual({ elements: 0, strayLinks: [], linksInContent: 0, overflow: false, broken: false });
}

test.each(
  Object.entries(TEXTS).flatMap(([kind, text]) => [
    [kind, 'desk', text, {}],
    [kind, 'phone', text, PHONE],
  ]),
)('%s in every field stays text in every view, on a %s', async (_kind, _screen, text, screen) => {
  const { page, send, sees } = await startStage({ processors, alerts: { budgets: [{ usd: 1 }] } }, screen);
  const shown = text.replace('\u202e', '').slice(0, 40);
  const run = runOf(text);
  await send(run);
  await page.goto(run.path);
  for (const tab of TABS) {
    await openTabOf(page, tab);
    await sees(shown, '.panel');
    await openEverything(page);
    await expectInert(page);
  }
  await page.getByRole('link', { name: 'Whole session' }).click();
  await sees('Timeline');
  await expectInert(page);
  for (const path of [
    '/?by=agent',
    '/?by=model',
    '/runs',
    '/sessions',
    '/alerts',
    '/escalations',
    `/runs?${new URLSearchParams({ user: text })}`,
  ]) {
    await page.goto(path);
    await page.locator('tbody tr, .alerts li').first().waitFor();
    await expectInert(page);
  }
  await page.goto(`/runs/${encodeURIComponent(`${text}?`)}#${text}`);
  await sees('The record has no run with this id');
  await expectInert(page);
});

test.each(Object.entries(TEXTS))('%s stays text in groups, comparisons, patterns and scores', async (_, text) => {
  const { collector, page, sees } = await startStage({ processors });
  const shown = text.replace('\u202e', '').slice(0, 40);
  const [run, other] = [runOf(text), makeRun([tool('other')], { service: text })];
  await sendRelease(collector, text, [run]);
  await sendRelease(collector, '1', [other]);
  // A score's name is a few words at most, and its label one.
  const word = text.slice(0, 12).replaceAll(' ', '');
  await sendScores(collector, [{ run_id: run.id, name: word, label: 'constructor', score: 1 }]);
  const view = (path, query) => `${path}?${new URLSearchParams(query)}`;
  for (const [path, words] of [
    [view('/explore', { by: 'label.version,user,tool,error_type' }), shown],
    [view('/explore', { by: `score.${word},agent` }), `Score ${word}`],
    [view('/compare', { by: 'user', a: 'unknown', b: text, all: true }), 'Path that only this side took'],
    ['/patterns', '50%'],
    [view('/runs', { like: run.id, group: JSON.stringify({ user: text }) }), 'Their pattern'],
    ['/', 'By version'],
    [run.path, `${word} constructor (1)`],
  ]) {
    await page.goto(path);
    await sees(words);
    for (const width of [1280, 800, PHONE.viewport.width]) {
      await page.setViewportSize({ width, height: 800 });
      await expectInert(page);
    }
  }
});

test.each([false, true])(
  'no recording shows secrets, and reasoning only if it was kept, with capture.reasoning: %s',
  async (reasoning) => {
    const { collector, page } = await startStage({ processors: { capture: { default: 'SPAN_AND_EVENT', reasoning } } });
    for (const name of captureNames) for (const request of loadCapture(name).requests) await collector.send(request);
    const marker = makeRun([tool('last')]);
    await collector.send({ body: traces(marker.spans) });
    await expect.poll(async () => (await collector.api(`runs/${marker.id}`)).id).toBe(marker.id);

    const { runs } = await collector.api('runs?limit=1000');
    let thoughtsKept = 0;
    let everything = '';
    for (const { id, service } of runs) {
      const hasThought = JSON.stringify(await collector.api(`runs/${id}`)).includes('CANARY_THOUGHT');
      thoughtsKept += Number(hasThought);
      if (reasoning && !hasThought) continue;
      await page.goto(`/runs/${id}`);
      await page.locator('.story').waitFor();
      await openEverything(page);
      const text = await page.locator('main').textContent();
      expect(
        SECRETS.filter((secret) => text.includes(secret) && !(reasoning && secret === 'CANARY_THOUGHT')),
        `${service} ${id}`,
      ).toEqual([]);
      await expectInert(page);
      everything += text;
    }
    expect(thoughtsKept > 0).toBe(reasoning);
    expect(everything).toContain('CANARY_');
    expect(everything.includes('CANARY_THOUGHT')).toBe(reasoning);
  },
  600_000,
);
