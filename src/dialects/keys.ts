// The keys that are read from records or added to them. Each has a number, so that finding it in a record costs no search.
import { ATTR } from '../conventions.js';

export interface Key {
  readonly name: string;
  readonly slot: number;
}

export const NO_SLOT = -1;

const declared = new Map<string, Key>();
let isInUse = false;

/** Declares a key. Call it at the top of a module. */
export function keyNamed(name: string): Key {
  if (isInUse) throw new Error(`the key ${name} is declared after records have been read`);
  const key = declared.get(name) ?? { name, slot: declared.size };
  declared.set(name, key);
  return key;
}

export function keysNamed<Alias extends string>(names: Readonly<Record<Alias, string>>): Readonly<Record<Alias, Key>> {
  const entries = Object.entries<string>(names).map(([alias, name]) => [alias, keyNamed(name)]);
  return Object.fromEntries(entries) as Record<Alias, Key>;
}

/** The canonical attributes. */
export const KEY = keysNamed(ATTR);

export function declaredKey(name: string): Key | undefined {
  isInUse = true;
  return declared.get(name);
}

export const countSlots = (): number => declared.size;
