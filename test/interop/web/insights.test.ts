// The explorer, comparisons, patterns and scores, against figures worked out from what was sent.
import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { compact, dollars, percent } from '../../../src/web/format.js';
import { FACTS, groupsOf, SETTINGS, sendReleases, total } from './releases.js';
import { panel, rowsIn, shareStage } from './stage.js';

const open = shareStage(SETTINGS, sendReleases);

const WAIT = { timeout: 20_000 };
const [OLD, NEW] = ['1.9', '1.10'].map((version) => FACTS.filter((fact) => fact.version === version));
const FAILED = FACTS.filter(({ failed }) => failed);

const choose = (page, label, option) => page.getByLabel(label, { exact: true }).selectOption({ label: option });
const rows = (page, selector) => expect.poll(() => rowsIn(page, selector), WAIT);
const queryOf = (page) => Object.fromEntries(new URL(page.url()).searchParams);
const digits = (value, count) => String(Number(value.toPrecision(count)));
const mean = (facts, field) => total(facts, field) / facts.length;
const failures = (facts, of = facts.length) => {
  const failed = total(facts, 'failed');
  return failed > 0 ? `${failed} (${percent(failed / of)})` : '–';
};

/** Goes through every page of the list of runs. */
async function expectRuns(page, facts) {
  const newestFirst = facts.toSorted((a, b) => b.time - a.time).map(({ run }) => run.path);
  const listed = () =>
    page.locator('a.row-link[href^="/runs/"]').evaluateAll((links) => links.map(({ pathname }) => pathname));
  expect(facts.length).toBeGreaterThan(0);
  for (let first = 0; first < facts.length; first += 50) {
    if (first > 0) await page.getByRole('link', { name: 'Older' }).click();
    await expect.poll(listed, WAIT).toEqual(newestFirst.slice(first, first + 50));
  }
  expect(await page.getByRole('link', { name: 'Older' }).count()).toBe(0);
}

describe('the explorer', () => {
  const tenants = groupsOf(FACTS, ({ tenant }) => tenant);
  const cellsOf = (facts) => [
    dollars(Number(total(facts, 'cost').toFixed(10))),
    String(facts.length),
    failures(facts),
    failures(facts, facts.flatMap(({ path }) => path).length),
    '–',
    compact(total(facts, 'input')),
    compact(100 * facts.length),
  ];

  test('lists the largest groups, sums the rest, and shows them all when asked', async () => {
    const { page, sees } = await open();
    await page.goto('/explore?service=shop');
    await choose(page, 'Group by', 'Tenant');
    await choose(page, 'Measure', 'Tokens in');
    await sees('18 other groups');
    const shown = await rowsIn(page, '.scrolls');
    const factsOf = (name) => tenants.find(({ key }) => key === name).facts;
    const listed = shown.slice(0, -1).map(([name]) => name);
    const sizes = tenants.map(({ facts }) => total(facts, 'input')).sort((a, b) => b - a);
    expect(listed.map((name) => total(factsOf(name), 'input'))).toEqual(sizes.slice(0, 50));
    expect(shown.map((row) => row.slice(1, 8))).toEqual([
      ...listed.map((name) => cellsOf(factsOf(name))),
      cellsOf(FACTS.filter(({ tenant }) => !listed.includes(tenant))),
    ]);
    expect(shown[0][8]).toBe(`${digits(mean(factsOf('acme'), 'stars'), 4)} (225)`);

    await sees('The largest 12 of 68 groups');
    await sees(percent(sizes[0] / total(FACTS, 'input')), '.bars li:first-child');
    const widths = await page.locator('.bars .meter span').evaluateAll((bars) => bars.map((bar) => bar.offsetWidth));
    expect(widths).toHaveLength(12);
    for (const [index, width] of widths.entries()) expect(width / widths[0]).toBeCloseTo(sizes[index] / sizes[0], 2);

    await page.getByRole('link', { name: '18 other groups' }).click();
    await page.reload();
    await rows(page, '.scrolls').toHaveLength(68);
  });

  test('a group of two dimensions leads to its runs, under the same filters', async () => {
    const { page } = await open();
    await page.goto('/explore?by=label.tenant&outcome=error');
    await choose(page, 'Dimension 2', 'Version');
    await page.getByRole('link', { name: 'Failed runs' }).click();
    expect(queryOf(page)).toEqual({ by: 'label.tenant,label.version', outcome: 'error', sort: 'run_errors' });
    await page.locator('.scrolls tr:has-text("acme"):has-text("1.10") a').click();
    await expectRuns(
      page,
      NEW.filter(({ failed, tenant }) => failed && tenant === 'acme'),
    );
  });

  test.each([
    ['provider', 'anthropic', ({ provider }) => provider === 'anthropic'],
    ['score.thumbs', 'unknown', ({ thumbs }) => !thumbs],
    ['tool,outcome', 'find_order · ok', ({ path, failed }) => path[0] === 'find_order' && (path[1] || !failed)],
    ['error_type', 'Timeout', ({ failed }) => failed],
  ])('by %s, for which no filter says the same, %s leads to exactly its runs', async (by, name, isIn) => {
    const { page } = await open();
    await page.goto(`/explore?by=${by}&sort=runs&label.version=1.10&score=stars<5`);
    const facts = NEW.filter((fact) => fact.stars < 5 && isIn(fact));
    const bar = page.locator('.bars li', { has: page.getByRole('link', { name, exact: true }) });
    expect(await bar.locator('.number').first().innerText()).toBe(String(facts.length));
    await bar.getByRole('link').click();
    await expectRuns(page, facts);
  });

  test('the download has the groups that the table does not list', async () => {
    const { page } = await open();
    await page.goto('/explore?by=label.version,user&service=shop');
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Download CSV').click()]);
    const [names, ...lines] = (await readFile(await download.path(), 'utf8'))
      .trim()
      .split('\r\n')
      .map((line) => line.split(','));
    const read = lines.map((line) => Object.fromEntries(names.map((name, index) => [name, line[index]])));
    expect(read).toHaveLength(FACTS.length);
    for (const { user, version, input, cost, failed, stars } of FACTS) {
      const row = read.find((line) => line.user === user);
      expect(row).toMatchObject({
        'label.version': version === '1.10' ? "'1.10" : version,
        input_tokens: String(input),
        run_errors: String(Number(failed)),
        'score.stars.avg': String(stars),
      });
      expect(Number(row.cost_usd)).toBeCloseTo(cost, 9);
    }
  });
});

describe('a comparison', () => {
  const share = (value) => `${digits(100 * value, 3)}%`;
  const measure = async (page, name) => (await rowsIn(page, panel('Measures'))).find(([first]) => first === name);

  test('opens on the two latest releases of one service, and says which is worse', async () => {
    const { page, sees } = await open();
    await page.goto('/compare');
    const [before, after] = [OLD, NEW].map((facts) => share(mean(facts, 'failed')));
    await sees(`From version 1.9 to 1.10, the error rate rose from ${before} to ${after}, which is worse.`);
    expect(queryOf(page)).toEqual({ service: 'shop', a: '1.9', b: '1.10' });
    const both = (write) => [write(OLD), write(NEW), expect.stringContaining(' to ')];
    for (const row of [
      ['Error rate', ...both((facts) => share(mean(facts, 'failed'))), 'Worse'],
      ['Cost per run', ...both((facts) => `$${digits(mean(facts, 'cost'), 3)}`), 'Worse'],
      ['Score stars', ...both((facts) => digits(mean(facts, 'stars'), 3)), 'Worse'],
      ['Model calls per run', ...both(() => '1'), 'No clear change'],
    ]) {
      expect(await measure(page, row[0])).toEqual(row);
    }
    const tracked = NEW.filter(({ path }) => path.includes('track'));
    expect(await measure(page, 'Error rate of track')).toEqual([
      'Error rate of track',
      'unknown',
      share(mean(tracked, 'failed')),
      '–',
      'Cannot tell',
    ]);
    const candidate = panel('Candidate: 1.10');
    expect((await rowsIn(page, candidate))[0]).toEqual([
      'find_order → track',
      String(tracked.length),
      percent(tracked.length / NEW.length),
    ]);
    const example = await page.locator(candidate).getByRole('link', { name: 'Run 1' }).getAttribute('href');
    expect(NEW.find(({ run }) => run.path === example).failed).toBe(true);

    expect(await measure(page, 'Calls per run of find_order')).toBeUndefined();
    await page.getByRole('link', { name: 'of tools without a clear change' }).click();
    await sees('Calls per run of find_order');
    await page.getByRole('link', { name: 'Swap' }).click();
    await sees(`the error rate fell from ${after} to ${before}, which is better.`);
  });

  test('takes any dimension or two stretches of time, and each side leads to its runs', async () => {
    const { page, sees } = await open();
    await page.goto('/compare?label.tenant=acme');
    await sees('From version');
    const isAcme = ({ tenant }) => tenant === 'acme';
    await choose(page, 'Compare by', 'Time');
    await page.locator(panel('Baseline: The 24 hours before')).getByRole('link', { name: '125 runs' }).click();
    await expectRuns(page, OLD.filter(isAcme));

    await page.goto('/compare?outcome=error');
    await sees('version 1.9');
    await choose(page, 'Compare by', 'Provider');
    await sees('Choose two different sides');
    await choose(page, 'Baseline', 'openai');
    await choose(page, 'Candidate', 'anthropic');
    const facts = FAILED.filter(({ provider }) => provider === 'anthropic');
    await page
      .locator(panel('Candidate: anthropic'))
      .getByRole('link', { name: `${facts.length} runs` })
      .click();
    await expectRuns(page, facts);
  });

  test('says so when there is nothing to compare', async () => {
    const { page, sees } = await open();
    await page.goto('/compare?service=monitor');
    await sees('No service has runs of two versions here.');
    await page.goto('/compare?by=version&a=1.9&b=2.0');
    await sees('no finished run matches version 2.0');
  });
});

describe('patterns', () => {
  const patterns = groupsOf(FACTS, ({ path, failed }) => path.join(' → ') + (failed ? 'Timeout' : ''));
  const tracked = patterns.find(({ key }) => key === 'find_order → trackTimeout').facts;

  test('are listed commonest first with their share and cost, and the rest is counted', async () => {
    const { page, sees } = await open();
    await page.goto('/patterns?service=shop');
    await rows(page, 'main').toHaveLength(50);
    const shown = (await rowsIn(page, 'main')).map(([path, , ...figures]) => [path, ...figures.slice(0, 3)]);
    const sizes = patterns.map(({ facts }) => facts.length).sort((a, b) => b - a);
    const rest = sizes.slice(50).reduce((sum, size) => sum + size);
    expect(shown).toEqual(
      shown.map(([path], index) => [
        path,
        expect.stringMatching(`^${sizes[index]} runs?$`),
        percent(sizes[index] / FACTS.length),
        dollars(Number(total(patterns.find(({ key }) => key === path).facts, 'cost').toFixed(10))),
      ]),
    );
    await sees(`${rest} runs in ${sizes.length - 50} other patterns`);
    await page.getByRole('link', { name: 'other patterns' }).click();
    await rows(page, 'main').toHaveLength(sizes.length);
  });

  test('the new failure comes first among the new ones, and leads to its runs', async () => {
    const { page } = await open();
    await page.goto('/patterns?service=shop');
    await page.getByRole('link', { name: 'New', exact: true }).click();
    const isNew = ({ facts }) => facts.every(({ version }) => version === '1.10');
    await rows(page, 'main').toHaveLength(patterns.filter(isNew).length);
    await page.locator('tbody a').first().click();
    await expectRuns(page, tracked);
  });

  test('a run leads to the runs like it, whose pattern is named', async () => {
    const { page, sees } = await open();
    await page.goto(tracked[0].run.path);
    await page.getByRole('link', { name: 'Runs like this' }).click();
    await sees(`${tracked.length} runs`, panel('Their pattern'));
    await expectRuns(page, tracked);
    await page.getByRole('link', { name: 'Like the run' }).click();
    expect(queryOf(page)).toEqual({});
  });
});

describe('scores', () => {
  const disliked = FACTS.filter(({ thumbs }) => thumbs === 'down');

  test('the overview has those of its period, and a label leads to its runs', async () => {
    const { page } = await open();
    await page.goto('/');
    const [up, down] = ['up', 'down'].map((label) => NEW.filter(({ thumbs }) => thumbs === label));
    const votes = up.length + down.length;
    const part = ({ length }) => `${length} (${percent(length / votes)})`;
    await rows(page, panel('Scores')).toEqual([
      ['stars', '400', digits(mean(NEW, 'stars'), 4), '1', '5'],
      [['thumbs', `up ${part(up)}`, `down ${part(down)}`].join(''), String(votes), '–', '–', '–'],
    ]);
    await page.getByRole('link', { name: 'down', exact: true }).click();
    await expectRuns(page, down);
  });

  test('a run shows its own, and a list is filtered by a label or a limit', async () => {
    const { page, sees } = await open();
    await page.goto(disliked[0].run.path);
    await sees('stars 1\nthumbs down', '.scores');
    await page.getByRole('link', { name: 'thumbs down' }).click();
    await expectRuns(page, disliked);
    expect(await page.getByLabel('Number or label').inputValue()).toBe('down');

    await choose(page, 'Score', 'stars');
    await choose(page, 'Comparison of the score', '<');
    await page.getByLabel('Number or label').fill('3');
    await page.keyboard.press('Enter');
    expect(queryOf(page)).toEqual({ score: 'stars<3' });
    await expectRuns(page, FAILED);
  });
});
