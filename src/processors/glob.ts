function matcherOf(glob: string): (text: string) => boolean {
  const [first = '', ...middle] = glob.split('*');
  const last = middle.pop() ?? '';
  // Taking each piece at its first place is enough, and keeps the time linear where a regular expression would not.
  return (text) => {
    if (!text.startsWith(first) || !text.endsWith(last)) return false;
    let at = first.length;
    for (const piece of middle) {
      at = text.indexOf(piece, at);
      if (at < 0) return false;
      at += piece.length;
    }
    return at <= text.length - last.length;
  };
}

/** Looks a text up among patterns in which `*` stands for any text. An exact entry wins, then the earliest pattern. */
export function createGlobMap<Value>(entries: Iterable<readonly [string, Value]>): (text: string) => Value | undefined {
  const exact = new Map<string, Value>();
  const patterns: { matches: (text: string) => boolean; value: Value }[] = [];
  for (const [glob, value] of entries) {
    if (glob.includes('*')) patterns.push({ matches: matcherOf(glob), value });
    else if (!exact.has(glob)) exact.set(glob, value);
  }
  return (text) => exact.get(text) ?? patterns.find(({ matches }) => matches(text))?.value;
}

export function createGlobSet(globs: readonly string[]): (text: string) => boolean {
  const lookUp = createGlobMap(globs.map((glob) => [glob, true] as const));
  return (text) => lookUp(text) === true;
}
