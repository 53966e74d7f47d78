// A list of any length. It is cut into blocks, and a block far from the screen is only an empty box of its height.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

const BLOCK_ROWS = 40;
const NEAR = '1200px 0px';

interface LongListProps<Row> {
  readonly rows: readonly Row[];
  /** In pixels, for rows that were never on the screen. */
  readonly rowHeight: number;
  /** The index of a row that must exist, so that it can be scrolled to. */
  readonly keep?: number;
  readonly children: (row: Row, index: number) => ComponentChildren;
}

export function LongList<Row>({ rows, rowHeight, keep = -1, children }: LongListProps<Row>) {
  const starts = Array.from({ length: Math.ceil(rows.length / BLOCK_ROWS) }, (_, block) => block * BLOCK_ROWS);
  return (
    <div class="long-list">
      {starts.map((start) => (
        <Block
          key={start}
          guessedHeight={Math.min(BLOCK_ROWS, rows.length - start) * rowHeight}
          isKept={start === 0 || (keep >= start && keep < start + BLOCK_ROWS)}
          render={() => rows.slice(start, start + BLOCK_ROWS).map((row, offset) => children(row, start + offset))}
        />
      ))}
    </div>
  );
}

interface BlockProps {
  readonly guessedHeight: number;
  readonly isKept: boolean;
  readonly render: () => ComponentChildren;
}

function Block({ guessedHeight, isKept, render }: BlockProps) {
  const box = useRef<HTMLDivElement>(null);
  const height = useRef<number>(undefined);
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        for (const { isIntersecting, boundingClientRect, target } of entries) {
          if (target.hasChildNodes()) height.current = boundingClientRect.height;
          setNear(isIntersecting || target.contains(document.activeElement));
        }
      },
      { rootMargin: NEAR },
    );
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  const isShown = isNear || isKept;
  return (
    <div ref={box} style={{ height: isShown ? 'auto' : `${height.current ?? guessedHeight}px` }}>
      {isShown && render()}
    </div>
  );
}
