// The standard OTEL_* environment variables.
import { unescape as percentDecode } from 'node:querystring';

export const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** The `key=value,key=value` form of the OTEL variables, whose values are percent-encoded. */
export function pairsIn(name: string): Record<string, string> {
  const pairs = (variable(name) ?? '').split(',').map((pair) => /^([^=]+)=(.*)$/.exec(pair));
  return Object.fromEntries(
    pairs.flatMap((pair) => (pair ? [pair.slice(1).map((text) => percentDecode(text.trim()))] : [])),
  );
}
