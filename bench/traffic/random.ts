/** Scatters a 32-bit number. No two inputs give the same output. */
export function scatter(value: number): number {
  let mixed = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return (mixed ^ (mixed >>> 16)) >>> 0;
}

export interface Random {
  /** At least 0 and below 1. */
  fraction(): number;
  /** Both ends included. */
  between(low: number, high: number): number;
  pick<Item>(items: readonly Item[]): Item;
  hex(characters: number): string;
}

export function seededRandom(seed: number): Random {
  let state = scatter(seed);
  const fraction = () => scatter(state++) / 2 ** 32;
  const between = (low: number, high: number) => low + Math.floor(fraction() * (high - low + 1));
  return {
    fraction,
    between,
    pick: <Item>(items: readonly Item[]) => items[between(0, items.length - 1)] as Item,
    hex: (characters) => Array.from({ length: characters }, () => between(0, 15).toString(16)).join(''),
  };
}
