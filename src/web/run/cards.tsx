import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isGoing, type RunDetail } from '../../actions/action.js';
import { currentQuery, decode, encode, go } from '../address.js';
import { toneOf } from '../parts/badge.js';
import { Segments } from '../parts/filters.js';
import { LongList } from '../parts/long-list.js';
import { Empty } from '../parts/states.js';
import { isRestoring } from '../scroll.js';
import { Card } from './card.js';

const CARD_HEIGHT = 54;
/** A run shorter than this is read at a glance, and needs no filter. */
const LONG_RUN = 25;

export function Cards({ run }: { run: RunDetail }) {
  const target = decode(location.hash.slice(1));
  const notable = run.actions.filter((action) => toneOf(action) !== 'plain');
  const actions = currentQuery().only === 'notable' ? notable : run.actions;
  // An id can change when a second report of the call arrives, so a link may name the span instead.
  const exact = actions.findIndex(({ id }) => id === target);
  const targetIndex = exact >= 0 ? exact : actions.findIndex(({ span_id }) => span_id === target);
  const targetId = actions[targetIndex]?.id;
  const [open, setOpen] = useState<ReadonlySet<string | undefined>>(new Set([targetId]));
  /** The card that the reader opened last, which is in view already. */
  const clicked = useRef<string>(undefined);

  useLayoutEffect(() => setOpen((ids) => new Set(ids).add(targetId)), [targetId]);
  useEffect(() => {
    if (targetId === clicked.current) return;
    const toggle = document.querySelector<HTMLElement>('.card.target .card-toggle');
    toggle?.focus({ preventScroll: true });
    if (!isRestoring()) toggle?.scrollIntoView({ block: 'center' });
  }, [targetId]);

  function toggle(id: string): void {
    const next = new Set(open);
    const opens = !next.delete(id);
    setOpen(opens ? next.add(id) : next);
    if (!opens && id !== targetId) return;
    clicked.current = opens ? id : undefined;
    go(`${location.pathname}${location.search}${opens ? `#${encode(id)}` : ''}`, { replace: true });
  }

  return (
    <>
      {run.actions.length >= LONG_RUN && (
        <div class="controls">
          <Segments
            name="only"
            label="Which actions"
            options={[
              ['', 'All'],
              ['notable', `Needing attention (${notable.length})`],
            ]}
          />
        </div>
      )}
      {target && targetIndex < 0 && <p class="soft">The action that this link names is not in the run.</p>}
      <div class="panel">
        {actions.length === 0 && <Empty title="Nothing failed, was blocked, escalated or is waiting" />}
        <LongList rows={actions} rowHeight={CARD_HEIGHT} keep={targetIndex}>
          {(action, index) => (
            <Card
              key={action.id}
              action={action}
              isOpen={open.has(action.id)}
              isTarget={index === targetIndex}
              onToggle={() => toggle(action.id)}
            />
          )}
        </LongList>
        {run.in_progress && (
          <p class="still-going" role="status">
            <span class={isGoing(run) ? 'pulse' : 'pulse still'} />
            {isGoing(run)
              ? 'The run has not ended. New actions appear here as they arrive.'
              : 'The end of this run was never reported. The agent may have been stopped.'}
          </p>
        )}
      </div>
    </>
  );
}
