// Bundles src/hooks with the OpenTelemetry SDK, so that an agent installs nothing else: bundle.ts DIRECTORY
// The files take the places that tsc gives them.
import { readFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { resolve } from 'node:path';
import { build, type InlineConfig, type Plugin, type Rolldown } from 'vite';

const API = '@opentelemetry/api';
const source = resolve(import.meta.dirname, '../../src/hooks');
const outDir = resolve(process.argv[2] ?? 'dist', 'hooks');

/** npm installs one release of a package in many places when ADK's older one has taken the top. */
function oneCopyOfEachRelease(): Plugin {
  const firstCopies = new Map<string, string>();
  return {
    name: 'one-copy-of-each-release',
    enforce: 'pre',
    async resolveId(name, importer, options) {
      const found = await this.resolve(name, importer, options);
      const [, folder, packageName, file] =
        /^(.*\/node_modules\/(@opentelemetry\/[^/]+))(\/.*)$/.exec(found?.id ?? '') ?? [];
      if (!folder || name.startsWith('.')) return found;
      const release = `${packageName}@${JSON.parse(readFileSync(`${folder}/package.json`, 'utf8')).version}`;
      if (!firstCopies.has(release)) firstCopies.set(release, folder);
      return `${firstCopies.get(release)}${file}`;
    },
  };
}

interface Bundle {
  readonly input: Record<string, string>;
  readonly output: Rolldown.OutputOptions;
  readonly licenses: string;
  readonly usesPeerApi: (importer: string) => boolean;
}

function configOf({ input, output, licenses, usesPeerApi }: Bundle): InlineConfig {
  const external = (name: string, importer = ''): boolean =>
    builtinModules.includes(name.replace('node:', '')) || (name === API && usesPeerApi(importer));
  return {
    configFile: false,
    logLevel: 'warn',
    plugins: [oneCopyOfEachRelease()],
    ssr: { noExternal: true },
    build: {
      ssr: true,
      target: 'node20',
      outDir,
      emptyOutDir: false,
      license: { fileName: licenses },
      rolldownOptions: { input, external, output },
    },
  };
}

await build(
  configOf({
    input: { index: `${source}/index.ts`, register: `${source}/register.ts` },
    output: { entryFileNames: '[name].js', chunkFileNames: '[name].js' },
    licenses: 'LICENSES.md',
    usesPeerApi: (importer) => importer.endsWith('/api-copies.ts'),
  }),
);
await build(
  configOf({
    input: { 'sdk/node-sdk': `${source}/sdk/node-sdk.cts` },
    output: {
      format: 'cjs',
      entryFileNames: '[name].cjs',
      codeSplitting: false,
      minify: true,
      keepNames: true,
      comments: false,
    },
    licenses: 'sdk/LICENSES.md',
    // The SDK has to register with the application's version, or the application would not see it.
    usesPeerApi: () => true,
  }),
);
