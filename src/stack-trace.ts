// Each pattern matches a whole line and nothing but a place in code, since an error's message can stand anywhere in its
// stack trace: chained exceptions put theirs in the middle, and Python quotes source lines with their literals.
const FRAMES = [
  // JavaScript: `at async Class.method [as alias] (file:1:2)`, or a bare place.
  /^\s+at (?:(?:async |new )?\S+(?: \[as \S+\])? \((?:[^\s?]+:\d+:\d+|<anonymous>|native|index \d+)\)|(?:async )?[^\s?]+:\d+:\d+)$/,
  // Python.
  /^[\s|]+File "[^"]+", line \d+(?:, in \S+)?$/,
  // Java and Kotlin.
  /^\s+at [\w$./<>@-]+\((?:[\w$]+\.\w+:\d+|Native Method|Unknown Source|<generated>)\)(?: ~?\[[\w.:!/?-]+\])?$/,
  // .NET, which has files only for code with symbols.
  /^\s+at (?=\w+\.)[\w.<>$`+|[\],]+\([\w\s.,`[\]&<>]*\)(?: in (?:\S+|[A-Z]:\\[^:]+):line \d+)?$/,
  // Ruby.
  /^\s*(?:from )?\S+\.(?:e?rb|rake):\d+:in [`'](?:block (?:\(\d levels\) )?in )?[^\s']+'$/,
  // Go.
  /^\t\S+\.go:\d+(?: \+0x[\da-f]+)?$/,
  /^[a-z][\w/-]*\.[\w./()*[\]-]+\(\.\.\.\)$/,
];
const MAX_FRAME_LENGTH = 400;
/** Ruby puts the message after its first frame, and Go the arguments after each function. */
const RUBY_MESSAGE = /^(\S+:\d+:in [`'][^']+'): .*/;
const GO_ARGUMENTS = /\((?:0x[\da-f]+\b|[{}?_,. ])*\)$/;

const withoutValues = (line: string): string =>
  /^\s/.test(line) ? line : line.replace(RUBY_MESSAGE, '$1').replace(GO_ARGUMENTS, '(...)');

const linesOf = (stack: string): string[] =>
  stack.split(/\r?\n/).map((line) => withoutValues(line.slice(0, MAX_FRAME_LENGTH + 1)));

const isFrame = (line: string): boolean => line.length <= MAX_FRAME_LENGTH && FRAMES.some((frame) => frame.test(line));

/** A stack trace without its messages. */
export const sanitiseStackTrace = (stack: string): string => linesOf(stack).filter(isFrame).join('\n');

const PYTHON_FRAME = /File "(?:[^"]*[\\/])?([^"]+)", line \d+(?:, in (\S+))?$/;
const WITHOUT_FILE = /\((?:<anonymous>|native|index \d+|Native Method)\)/;
const OPENING = /^\s*(?:at |from )?(?:async )?/;
const FOLDERS = /(?<![^\s(])(?:[A-Z]:\\.*\\|[^\s(]*[\\/])/g;
const POSITION = /:(?:line )?\d+| \+0x[\da-f]+| ~?\[[^\]]*\]$/g;

/**
 * The frame in which the error was thrown, such as `charge (billing.js)`. It has no folders and no line number, so that
 * it stays the same from one release and machine to the next.
 */
export function topFrameOf(stack: string): string | undefined {
  const lines = linesOf(stack);
  const first = lines.find((line) => isFrame(line) && !WITHOUT_FILE.test(line));
  if (first === undefined) return undefined;
  if (!PYTHON_FRAME.test(first)) return first.replace(OPENING, '').replace(FOLDERS, '').replace(POSITION, '');
  // Python prints the innermost frame last.
  const [, file, name] = PYTHON_FRAME.exec(lines.findLast(isFrame) as string) ?? [];
  return name === undefined ? file : `${name} (${file})`;
}
