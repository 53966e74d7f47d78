import type { Breakdown, Measure } from '../../actions/action.js';
import type { Query } from '../address.js';
import { count, percent, sum } from '../format.js';
import { measureText } from '../parts/breakdown-table.js';
import { Meter, Panel } from '../parts/layout.js';
import { runsOfGroup } from './dimensions.js';
import { MEASURE_NAMES } from './measures.js';

const MAX_BARS = 12;
/** A run can be in several groups, so these add up to no total. */
const OF_RUNS: readonly Measure[] = ['runs', 'run_errors', 'partial_runs'];

interface BarChartProps {
  readonly breakdown: Breakdown;
  /** The one that the groups are sorted by. */
  readonly measure: Measure;
  readonly filter: Query;
}

export function BarChart({ breakdown: { groups, rest }, measure, filter }: BarChartProps) {
  const [most = 0, all] = [groups[0]?.[measure], groups.length + rest.groups];
  const total = sum([...groups, rest].map((line) => line[measure]));
  const shown = groups.slice(0, MAX_BARS);
  const aside = all > shown.length ? `The largest ${shown.length} of ${count(all, 'group')}` : count(all, 'group');
  return (
    <Panel title={MEASURE_NAMES[measure]} aside={aside}>
      <ol class="bars">
        {shown.map((group) => (
          <li key={JSON.stringify(group.key)}>
            <a class="row-link name" href={runsOfGroup(filter, group.key)}>
              {Object.values(group.key).map((value, index) => (
                <span key={index}>
                  {index > 0 && ' · '}
                  <bdi>{value}</bdi>
                </span>
              ))}
            </a>
            <Meter share={group[measure] / (most || 1)} tone={measure.endsWith('_errors') ? 'bad' : 'busy'} />
            <span class="number">{measureText(group, measure)}</span>
            <span class="number soft">
              {!OF_RUNS.includes(measure) && group[measure] > 0 && percent(group[measure] / total)}
            </span>
          </li>
        ))}
      </ol>
    </Panel>
  );
}
