/** Up to here, moving each item to its place is quicker than the engine's sort, which allocates. */
const SHORT = 32;

export const compareText = (left: string, right: string): number => (left < right ? -1 : Number(left > right));

/** Sorts in place. For lists that are mostly short, such as a run's reports or a call's arguments. */
export function sortShort<Item>(items: Item[], compare: (left: Item, right: Item) => number): Item[] {
  if (items.length > SHORT) return items.sort(compare);
  for (let next = 1; next < items.length; next++) {
    const item = items[next] as Item;
    let place = next;
    for (; place > 0 && compare(items[place - 1] as Item, item) > 0; place--) items[place] = items[place - 1] as Item;
    items[place] = item;
  }
  return items;
}
