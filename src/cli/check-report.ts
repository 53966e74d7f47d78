// The result of `agentcol check` as lines of text, as JUnit XML and as Markdown.
import { diffArrays } from 'diff';
import { inert } from '../inert.js';
import type { Variant } from '../insights/check/baseline.js';
import { type Difference, distinctSorted } from '../insights/check/differences.js';
import type { CheckResult, Finding, ScenarioResult, Verdict } from '../insights/check/judge.js';
import { plural } from './format.js';

const WORDS: Record<Verdict, string> = { pass: 'pass', fail: 'FAIL', unknown: 'UNKNOWN' };
const MATCHES = { exact: 'differs', subsequence: 'lacks the expected subsequence', any_order: 'has other tools' };
const MAX_FINDINGS = 5;
/** Unchanged entries that are shown on each side of a change. */
const CONTEXT = 3;
/** A diff takes time by the square of this. */
const MAX_EDITS = 200;

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

const shortened = (names: readonly string[], edge: number): readonly string[] =>
  names.length <= 2 * edge + 1
    ? names
    : [...names.slice(0, edge), `(${names.length - 2 * edge} more)`, ...names.slice(-edge)];

function diffLines(expected: readonly string[], actual: readonly string[]): string[] {
  const changes = diffArrays([...expected], [...actual], { maxEditLength: MAX_EDITS }) ?? [
    { removed: true, added: false, value: expected },
    { removed: false, added: true, value: actual },
  ];
  return changes.flatMap(({ added, removed, value }) => {
    const sign = added ? '+' : removed ? '-' : ' ';
    return shortened(value, sign === ' ' ? CONTEXT : MAX_EDITS).map((name) => `${sign} ${name}`);
  });
}

const figure = (value: number): string =>
  value.toLocaleString('en-US', { maximumSignificantDigits: 10, useGrouping: false });

function differenceLines(difference: Difference): string[] {
  if (difference.key === 'never') return [`called ${difference.actual.join(', ')}, which must never be called`];
  if ('match' in difference) {
    const { key, match, expected, actual } = difference;
    const lines =
      match === 'any_order' ? diffLines(distinctSorted(expected), distinctSorted(actual)) : diffLines(expected, actual);
    return [
      `${key === 'steps' ? 'steps differ' : `path ${MATCHES[match]}`} (- expected, + actual):`,
      ...indented(lines),
    ];
  }
  if (!('limit' in difference)) return [`${difference.key}: ${difference.actual}, expected ${difference.expected}`];
  const { key, actual, expected, limit } = difference;
  const growth = expected > 0 ? ` (+${Math.round((actual / expected - 1) * 100)}%)` : '';
  const tolerated = limit > expected ? `, or ${figure(limit)} with the tolerance` : '';
  return [`${key}: ${figure(actual)}${growth}, expected at most ${figure(expected)}${tolerated}`];
}

/** Runs that differ in the same way are told once. */
function findingLines(findings: readonly Finding[], per: string): string[] {
  const groups = new Map<string, { first: Finding; others: number }>();
  for (const finding of findings) {
    const kind = JSON.stringify([
      finding.differences.map((each) => ('limit' in each ? each.key : each)),
      finding.doubts,
    ]);
    const group = groups.get(kind);
    if (group) group.others++;
    else groups.set(kind, { first: finding, others: 0 });
  }
  const shown = [...groups.values()].slice(0, MAX_FINDINGS);
  const rest = findings.length - shown.reduce((count, { others }) => count + others + 1, 0);
  return [
    ...shown.flatMap(({ first, others }) => [
      `${first.subject}${others > 0 ? `, and ${others} more like it` : ''}`,
      ...indented([...first.differences.flatMap(differenceLines), ...first.doubts]),
    ]),
    ...(rest > 0 ? [`and ${plural(rest, `more ${per}`)}; --json lists all`] : []),
  ];
}

const describeVariant = ({ path, steps, outcome, escalated }: Variant): string =>
  [path && `path [${path.join(', ')}]`, steps && `steps [${steps.join(', ')}]`, outcome, escalated && 'escalated']
    .filter(Boolean)
    .join(', ');

function detailsOf({ missing_from, findings, untaken, per }: ScenarioResult): string[] {
  if (missing_from === 'runs') return ['the baseline expects it, and it did not run'];
  if (missing_from === 'baseline')
    return ['it is not in the baseline; add it with --update, or list it under `ignore`'];
  const variants = untaken.map((variant) => `no ${per} took this variant: ${describeVariant(variant)}`);
  return [...findingLines(findings, per), ...shortened(variants, MAX_FINDINGS)];
}

function conclusionOf({ verdict, scenarios }: CheckResult): string {
  const count = (wanted: Verdict): number => scenarios.filter((each) => each.verdict === wanted).length;
  const all = plural(scenarios.length, 'scenario');
  if (verdict === 'pass') return `${all} passed.`;
  if (verdict === 'fail') return `${count('fail')} of ${all} failed.`;
  return 'Could not tell whether the runs match the baseline.';
}

export const toLines = (result: CheckResult): string[] => [
  ...result.scenarios.flatMap((scenario) => [
    `${WORDS[scenario.verdict]}  ${scenario.name} (${plural(scenario.count, scenario.per)})`,
    ...indented(detailsOf(scenario)),
  ]),
  conclusionOf(result),
];

/** XML has no way to write a lone surrogate or a noncharacter. */
const xml = (text: string): string =>
  inert(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function toJunit({ scenarios, problems }: CheckResult, baseline: string): string {
  const cases = [
    ...(problems.length > 0 ? [{ name: 'agentcol check', verdict: 'unknown', details: problems }] : []),
    ...scenarios.map((scenario) => ({ ...scenario, details: detailsOf(scenario) })),
  ];
  const count = (wanted: Verdict): number => cases.filter(({ verdict }) => verdict === wanted).length;
  const totals = `tests="${cases.length}" failures="${count('fail')}" errors="${count('unknown')}"`;
  const elements = cases.map(({ name, verdict, details }) => {
    const opening = `    <testcase classname="${xml(baseline)}" name="${xml(name)}"`;
    if (verdict === 'pass') return `${opening}/>`;
    const tag = verdict === 'fail' ? 'failure' : 'error';
    const message = xml(details.slice(0, 2).join(': ').replace(/: +/, ': '));
    return `${opening}><${tag} message="${message}">${details.map(xml).join('\n')}</${tag}></testcase>`;
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite name="${xml(baseline)}" ${totals}>`,
    ...elements,
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}

/** More backticks than any that the text holds in a row, so that it cannot end its own code span or block. */
const fenceFor = (text: string, least: number): string =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length + 1), least));

function codeSpan(text: string): string {
  const fence = fenceFor(text, 1);
  const padding = fence.length > 1 ? ' ' : '';
  return fence + padding + inert(text) + padding + fence;
}

function codeBlock(lines: readonly string[]): string {
  // A diff is coloured by the first character of each line.
  const text = lines.map((line) => inert(line).replace(/^( {4})([+-]) /, '$2$1 ')).join('\n');
  const fence = fenceFor(text, 3);
  return `${fence}diff\n${text}\n${fence}`;
}

/** Recorded names stand only in code, where they make no link, mention or markup. */
export function toMarkdown(result: CheckResult, baseline: string): string {
  const { scenarios, problems } = result;
  const line = ({ verdict, name, count, per }: ScenarioResult): string =>
    `${verdict === 'pass' ? WORDS.pass : `**${WORDS[verdict]}**`} ${codeSpan(name)} (${plural(count, per)})`;
  const blocks = [
    `### agentcol check: ${codeSpan(baseline)}`,
    conclusionOf(result),
    problems.length > 0 && codeBlock(problems),
    ...scenarios.flatMap((each) => (each.verdict === 'pass' ? [] : [line(each), codeBlock(detailsOf(each))])),
    scenarios.flatMap((each) => (each.verdict === 'pass' ? `- ${line(each)}` : [])).join('\n'),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
