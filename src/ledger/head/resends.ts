import { HashChains, NONE } from '../../actions/hash-chains.js';
import type { Observation } from '../../actions/observation.js';

const ids = new HashChains();

/** Leaves out each observation that has the id of a known one, or of one before it. All are of one trace. */
export function withoutResends(observations: readonly Observation[], known: readonly Observation[]): Observation[] {
  const all = known.slice();
  ids.reset(known.length + observations.length);
  for (let place = 0; place < all.length; place++) ids.add((all[place] as Observation).idHash, place);
  for (const observation of observations) {
    const { id, idHash } = observation;
    let place = ids.first(idHash);
    while (place !== NONE && (all[place]?.idHash !== idHash || all[place]?.id !== id)) place = ids.next(place);
    if (place === NONE) ids.add(idHash, all.push(observation) - 1);
  }
  return known.length > 0 ? all.slice(known.length) : all;
}
