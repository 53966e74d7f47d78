// Holds a sender to the services of its token.
import { ATTR } from '../conventions.js';
import { KEY_VALUE, REQUEST, RESOURCE, RESOURCE_GROUP } from '../otlp/fields.js';
import { Refusal } from '../otlp/refusal.js';
import { readValue, type Value } from '../otlp/values.js';
import { Fields } from '../otlp/wire.js';

const REMEDY = "give one as service.name, as an event's agent_id or as a score's service";

function* childrenOf(message: Fields, tag: number): Generator<Fields> {
  for (const field = message.inner(); field.next(); ) if (field.tag === tag) yield field;
}

/** Every name that the group gives, since readers differ on which of several counts. */
function servicesOf(group: Fields): Value[] {
  const names: Value[] = [];
  for (const resource of childrenOf(group, RESOURCE_GROUP.resource)) {
    for (const attribute of childrenOf(resource, RESOURCE.attributes)) {
      if (!Array.from(childrenOf(attribute, KEY_VALUE.key), (key) => key.text()).includes(ATTR.service)) continue;
      const values = Array.from(childrenOf(attribute, KEY_VALUE.value), (at) => readValue(at.bytes, at.start, at.end));
      names.push(...(values.length > 0 ? values : [null]));
    }
  }
  return names.length > 0 ? names : [null];
}

/** Throws a `Refusal` if any of the request speaks for another service, or for none. */
export function checkServices(request: Buffer, allowed: readonly Value[]): void {
  for (const group = new Fields(request); group.next(); ) {
    if (group.tag === REQUEST.resourceGroups && !servicesOf(group).every((name) => allowed.includes(name)))
      throw new Refusal('forbidden', `the token is only for the services ${allowed.join(', ')}: ${REMEDY}`);
  }
}
