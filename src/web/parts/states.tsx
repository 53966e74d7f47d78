// What a view shows when it has nothing else to show.
import type { ComponentChildren } from 'preact';
import type { Answer } from '../data/use-answer.js';

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <p class="empty-title">{title}</p>
    {children}
  </div>
);

interface LoadedProps<Value> {
  readonly answer: Answer<Value>;
  /** Shown on a 404. */
  readonly missing?: ComponentChildren;
  readonly children: (value: Value) => ComponentChildren;
}

export function Loaded<Value>({ answer: { value, failure }, missing, children }: LoadedProps<Value>) {
  if (value !== undefined) return <>{children(value)}</>;
  if (failure === undefined) {
    return (
      <p class="empty loading" role="status">
        Loading…
      </p>
    );
  }
  if (failure.status === 404 && missing) return <>{missing}</>;
  return (
    <div role="alert">
      <Empty title="This could not be loaded">
        <p>{failure.message}</p>
        {failure.status === 400 && <a href={location.pathname}>Clear the filters</a>}
      </Empty>
    </div>
  );
}
