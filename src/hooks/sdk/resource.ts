// What the process says of itself on its resource.
import { pairsIn, variable } from '../variables.js';

export interface Resource {
  /** The first entry of a key holds. `attributes` would log an error while a detector is still at work. */
  getRawAttributes?(): readonly (readonly [string, unknown])[];
}

const VARIABLE = 'OTEL_RESOURCE_ATTRIBUTES';

let applicationResource: Resource | undefined;

export function useResource(resource: Resource | undefined): void {
  applicationResource = resource;
}

/** From the variable, else from the resource that the application made in code. */
export function resourceValue(key: string): string | undefined {
  const fromVariable = variable(VARIABLE)?.includes(key) ? pairsIn(VARIABLE)[key] : undefined;
  const value = fromVariable || applicationResource?.getRawAttributes?.().find(([name]) => name === key)?.[1];
  return typeof value === 'string' ? value : undefined;
}
