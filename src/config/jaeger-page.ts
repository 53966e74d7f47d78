import type { Config } from './schema.js';

const LOCAL_PAGE = 'http://127.0.0.1:16686';
const ON_THIS_MACHINE = /^(?:\w+:\/\/)?(?:localhost|127\.0\.0\.1)(?:[:/]|$)/;

/** Where links to traces lead. A Jaeger on another machine needs the setting: browsers may know it by another name. */
export function jaegerPage({ ui, exporters }: Pick<Config, 'ui' | 'exporters'>): string | undefined {
  const isLocal = exporters.targets.some(
    (target) => /jaeger/i.test(target.name) && 'endpoint' in target && ON_THIS_MACHINE.test(target.endpoint ?? ''),
  );
  return ui.jaeger_url ?? (isLocal ? LOCAL_PAGE : undefined);
}

/** The exporters whose sampling decides whether Jaeger has a trace. Undefined when it gets every trace. */
export function jaegerSamplers({ exporters }: Pick<Config, 'exporters'>): string[] | undefined {
  const ofTraces = exporters.targets
    .flatMap((target) => ('endpoint' in target || 'traces_endpoint' in target || 'brokers' in target ? target : []))
    .filter(({ signals }) => signals.includes('traces'));
  const named = ofTraces.filter(({ name }) => /jaeger/i.test(name));
  // Where no name tells which is Jaeger, one that samples may be it.
  const sampling = (named.length > 0 ? named : ofTraces).filter(({ sample }) => sample !== undefined);
  return sampling.length > 0 && sampling.length >= named.length ? sampling.map(({ name }) => name) : undefined;
}
