const MAX_ENTRIES = 4096;
const MAX_TEXT_LENGTH = 256;

/** Remembers what `compute` said of short texts, and starts afresh when a sender has made up too many. */
export function createTextMemo<Value>(compute: (text: string) => Value): (text: string) => Value {
  const answers = new Map<string, Value>();
  return (text) => {
    const known = answers.get(text);
    if (known !== undefined) return known;
    const answer = compute(text);
    if (answers.size >= MAX_ENTRIES) answers.clear();
    if (text.length <= MAX_TEXT_LENGTH) answers.set(text, answer);
    return answer;
  };
}
