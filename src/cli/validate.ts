import { loadChecked } from './load-checked.js';
import { print } from './output.js';

export async function validate(file: string | undefined): Promise<void> {
  if (file === undefined) throw new Error('name the file to check: agentcol validate collector.yaml');
  const { config } = await loadChecked(file);
  print(
    `${file} is valid.`,
    ...config.exporters.off.map((name) => `The exporter ${name} is off: it has no destination.`),
  );
}
