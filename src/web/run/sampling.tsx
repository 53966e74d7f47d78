import type { ComponentChildren } from 'preact';
import type { RunAnswer } from '../../api/answers.js';
import { StatusContext, useStatus } from '../data/status.js';

const WORDS = { waiting: 'Not decided', kept: 'Kept', left_out: 'Left out' };

export const awaitsSampling = ({ sampling = {} }: RunAnswer): boolean => Object.values(sampling).includes('waiting');

/** Undefined when no exporter samples. */
export function describeSampling({ sampling }: RunAnswer): string | undefined {
  const decisions = Object.entries(sampling ?? {});
  const agree = new Set(decisions.map(([, decision]) => decision)).size === 1;
  const words = decisions.map(([exporter, decision]) => (agree ? WORDS[decision] : `${WORDS[decision]} (${exporter})`));
  return agree ? words[0] : words.join(', ') || undefined;
}

/** Inside it, nothing links to Jaeger unless the run's trace went there. */
export function LinksToJaeger({ run, children }: { run: RunAnswer; children: ComponentChildren }) {
  const status = useStatus();
  const isThere = status.jaeger_sampled_by?.some((exporter) => run.sampling?.[exporter] === 'kept') ?? true;
  return (
    <StatusContext.Provider value={isThere ? status : { ...status, jaeger_url: undefined }}>
      {children}
    </StatusContext.Provider>
  );
}
