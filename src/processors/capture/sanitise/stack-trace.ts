// Each pattern matches a whole line and nothing but a place in code, since an error's message can stand anywhere in its
// stack trace: chained exceptions put theirs in the middle, and Python quotes source lines with their literals.
const FRAMES = [
  // JavaScript: `at async Class.method [as alias] (file:1:2)`, or a bare place.
  /^\s+at (?:(?:async |new )?\S+(?: \[as \S+\])? \((?:[^\s?]+:\d+:\d+|<anonymous>|native|index \d+)\)|(?:async )?[^\s?]+:\d+:\d+)$/,
  // Python.
  /^[\s|]+File "[^"]+", line \d+(?:, in \S+)?$/,
  // Java and Kotlin.
  /^\s+at [\w$./<>@-]+\((?:[\w$]+\.\w+:\d+|Native Method|Unknown Source)\)$/,
  // .NET.
  /^\s+at [\w.<>`+|[\],]+\([\w\s.,`[\]&<>]*\) in \S+:line \d+$/,
  // Ruby.
  /^\s*(?:from )?\S+\.rb:\d+:in [`'](?:block (?:\(\d levels\) )?in )?[^\s']+'$/,
  // Go.
  /^\t\S+\.go:\d+(?: \+0x[\da-f]+)?$/,
];
const MAX_FRAME_LENGTH = 400;

/** A stack trace without its messages. */
export function sanitiseStackTrace(stack: string): string {
  return stack
    .split(/\r?\n/)
    .filter((line) => line.length <= MAX_FRAME_LENGTH && FRAMES.some((frame) => frame.test(line)))
    .join('\n');
}
