// An exporter's `keep`, compiled. The CEL library is slow to load, so this file is imported only when there is one.
import { type CelInput, isCelError } from '@bufbuild/cel';
import { compile, MISSING_FIELD, notACondition, toCel, type Verdict } from '../alerts/rules/cel.js';
import type { Subject } from '../alerts/rules/cel-check.js';
import { RUN_OUTCOMES } from '../conventions.js';
import { type AlertedRun, RUN_FIELDS } from './run-fields.js';

const RUN: Subject = {
  name: 'run',
  fields: [...RUN_FIELDS.keys()],
  flags: [],
  enumerations: new Map([['outcome', RUN_OUTCOMES]]),
  optionalField: 'labels.version',
};

/** Throws an error that gives the position of the fault. */
export function compileKeep(source: string, labelNames: readonly string[]): (run: AlertedRun) => Verdict {
  const { evaluate, reads } = compile(source, RUN, labelNames);
  return (run) => {
    const fields = new Map<string, CelInput>();
    for (const name of reads.fields) {
      const value = RUN_FIELDS.get(name)?.(run);
      if (value !== undefined) fields.set(name, toCel(value));
    }
    const result = evaluate(fields);
    if (typeof result === 'boolean') return result;
    if (!isCelError(result)) return { failure: notACondition(RUN) };
    // The fields' names are checked at the start, so this run lacks a label, a user or a tool that others may have.
    return MISSING_FIELD.test(result.message) ? false : { failure: result.message };
  };
}
