// What the collector says of itself. The shell asks, and draws no view until it has the answer.
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Status } from '../../api/answers.js';
import { encode, withQuery } from '../address.js';

export const StatusContext = createContext<Status | undefined>(undefined);

export function useStatus(): Status {
  const status = useContext(StatusContext);
  if (!status) throw new Error('a view was drawn outside the shell');
  return status;
}

/** Undefined unless the collector knows where Jaeger is. */
export function useJaegerLink(trace: string, span?: string): string | undefined {
  const base = useStatus().jaeger_url?.replace(/\/+$/, '');
  return base && withQuery(`${base}/trace/${encode(trace)}`, { uiFind: span });
}
