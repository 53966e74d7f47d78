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
