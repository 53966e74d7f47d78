import { useEffect, useState } from 'preact/hooks';

const TICK_MS = 15_000;

/** The time, for ages that must grow while nothing else changes. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
