// The two sides of a comparison: how they are chosen, and the runs of each.
import { useEffect } from 'preact/hooks';
import { type Breakdown, UNKNOWN } from '../../actions/action.js';
import { changed, currentQuery, go, type Query, withQuery } from '../address.js';
import { currentFilter, pageFilter, useNames } from '../data/filter.js';
import { useAnswer } from '../data/use-answer.js';
import { runsOfGroup, scoreOf, useDimensions } from '../explore/dimensions.js';
import { SECOND } from '../format.js';
import { MAX_LIMIT } from '../parts/breakdown-table.js';
import { AddressInput, Choice, Select } from '../parts/filters.js';

export const BY_VERSION = 'label.version';
const BY_TIME = 'time';
const EVERY_MS = 15 * SECOND;

const STRETCHES = new Map([
  ['1h..', 'The last hour'],
  ['2h..1h', 'The hour before'],
  ['1d..', 'The last 24 hours'],
  ['2d..1d', 'The 24 hours before'],
  ['7d..', 'The last 7 days'],
  ['14d..7d', 'The 7 days before'],
  ['30d..', 'The last 30 days'],
  ['60d..30d', 'The 30 days before'],
]);
const USUAL_STRETCHES = { a: '2d..1d', b: '1d..' };

/** So that 1.10 comes after 1.9. */
const inOrder = new Intl.Collator('en', { numeric: true }).compare;

export const nameOfSide = (by: string, value: string): string => (by === BY_TIME && STRETCHES.get(value)) || value;

/** The runs that a side was made of, with those that are in no measure. */
export function runsOfSide(by: string, value: string): string {
  const filter = pageFilter();
  const score = scoreOf(by);
  if (by === BY_TIME) {
    const [since, until] = value.split('..');
    return withQuery('/runs', { ...filter, since: since || filter.since, until: until || filter.until });
  }
  const [name, wanted] = score ? ['score', `${score}=${value}`] : [by, value];
  // No filter names a provider, and none can be given twice.
  if (name === 'provider' || filter[name]) return runsOfGroup(filter, { [by]: value });
  return withQuery('/runs', { ...filter, [name]: wanted });
}

/** The two highest versions of the busiest service that has two. Those of different services say nothing of each other. */
function latestReleases(groups: Breakdown['groups']): Query | undefined {
  const known = groups.filter(({ key }) => key[BY_VERSION] !== UNKNOWN);
  for (const service of new Set(known.map(({ key }) => key.service))) {
    const versions = known.filter(({ key }) => key.service === service).map(({ key }) => key[BY_VERSION] ?? '');
    const [a, b] = versions.sort(inOrder).slice(-2);
    if (b !== undefined) return { service, a, b };
  }
  return undefined;
}

const groupsPath = (by: string): string =>
  withQuery('/api/breakdown', { ...currentFilter(), by, sort: 'runs', limit: MAX_LIMIT });

/** Chooses for an address that names no side. True until that is known to be impossible. */
export function useLatestReleases(by: string): boolean {
  const { a, b } = currentQuery();
  const isWanted = by === BY_VERSION && !a && !b;
  const { value, failure } = useAnswer<Breakdown>(isWanted ? groupsPath(`service,${by}`) : undefined, EVERY_MS);
  const releases = value && latestReleases(value.groups);
  useEffect(() => releases && go(changed(releases), { replace: true }), [JSON.stringify(releases)]);
  return isWanted && !failure && (!value || releases !== undefined);
}

export function SideChoices({ by }: { by: string }) {
  const { a, b } = currentQuery();
  const dimensions = useDimensions(useNames(currentQuery()));
  const found = useAnswer<Breakdown>(by === BY_TIME ? undefined : groupsPath(by), EVERY_MS).value;
  const values = (found?.groups ?? []).map(({ key }) => key[by] ?? '').sort(inOrder);
  const options = by === BY_TIME ? [...STRETCHES] : values.map((value) => [value, value] as const);
  const side = (name: string, label: string) =>
    // There are more values than the collector lists, so any can be typed.
    found?.rest.groups ? (
      <span class="search">
        <AddressInput name={name} label={label} />
      </span>
    ) : (
      <Choice name={name} label={label} options={[['', 'Choose…'], ...options]} />
    );
  const choose = (dimension: string): void =>
    go(changed({ by: dimension, ...(dimension === BY_TIME ? USUAL_STRETCHES : { a: undefined, b: undefined }) }));
  return (
    <div class="controls question">
      <Select label="Compare by" options={[...dimensions, [BY_TIME, 'Time']]} value={by} onChoose={choose} />
      <span>from</span>
      {side('a', 'Baseline')}
      <span>to</span>
      {side('b', 'Candidate')}
      {a && b && (
        <a class="button" href={changed({ a: b, b: a })}>
          Swap
        </a>
      )}
    </div>
  );
}
