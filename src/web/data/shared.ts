import { useLayoutEffect, useState } from 'preact/hooks';

export interface Shared<Value> {
  get(): Value;
  set(value: Value): void;
  /** A hook, which renders again whenever the value is set. */
  use(): Value;
}

/** A value that parts all over the page set and show. */
export function shared<Value>(initial: Value): Shared<Value> {
  let current = initial;
  const listeners = new Set<() => void>();
  return {
    get: () => current,
    set(value) {
      current = value;
      for (const listener of listeners) listener();
    },
    use() {
      const [, setSeen] = useState(current);
      useLayoutEffect(() => {
        const listener = (): void => setSeen(current);
        listeners.add(listener);
        return () => void listeners.delete(listener);
      }, []);
      return current;
    },
  };
}
