#!/usr/bin/env node
import { printError } from './output.js';
import { createProgram } from './program.js';

// A reader such as `head` that has seen enough is no failure, and hides none.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await createProgram().parseAsync();
} catch (error) {
  printError(error);
  process.exitCode = 1;
}
