import { useMemo } from 'preact/hooks';
import type { Action, RunDetail } from '../../actions/action.js';
import { ACTION_KINDS } from '../../conventions.js';
import { changed, currentQuery, runPath } from '../address.js';
import { DAY, duration, HOUR, MINUTE, whole } from '../format.js';
import { ActionBadge, toneOf } from '../parts/badge.js';
import { Icon } from '../parts/icon.js';
import { LongList } from '../parts/long-list.js';
import { Empty } from '../parts/states.js';
import { KIND_WORDS, subjectOf } from './kinds.js';

const ROW_HEIGHT = 32;
const MAX_INDENT = 6;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

const ROUND_STEPS = [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5, 10];

/** The next length whose quarters are round numbers. */
function roundedUp(ms: number): number {
  const quarter = Math.max(1, ms / 4);
  const unit = [DAY, HOUR, MINUTE].find((one) => one <= quarter) ?? 1;
  const scale = unit * 10 ** Math.floor(Math.log10(quarter / unit));
  const steps = ROUND_STEPS.filter((step) => scale > unit || Number.isInteger(step));
  return 4 * scale * (steps.find((step) => step * scale >= quarter) ?? 10);
}

function depthsOf(actions: readonly Action[]): Map<string | undefined, number> {
  const depths = new Map<string | undefined, number>();
  for (const { id, parent_id } of actions) depths.set(id, Math.min(MAX_INDENT, (depths.get(parent_id) ?? -1) + 1));
  return depths;
}

function KindFilter({ actions, chosen }: { actions: readonly Action[]; chosen: readonly string[] }) {
  const counts = new Map<string, number>();
  for (const { kind } of actions) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const toggled = (kind: string): string =>
    (chosen.includes(kind) ? chosen.filter((other) => other !== kind) : [...chosen, kind]).join(',');
  return (
    <nav class="chips" aria-label="Filter by kind">
      <a href={changed({ kinds: undefined })} aria-current={chosen.length === 0 || undefined}>
        All
      </a>
      {ACTION_KINDS.filter((kind) => counts.has(kind)).map((kind) => (
        <a
          key={kind}
          class={`kind-${kind}`}
          href={changed({ kinds: toggled(kind) })}
          aria-current={chosen.includes(kind) || undefined}
        >
          <Icon name={kind} />
          {KIND_WORDS[kind]} <span class="soft">{whole(counts.get(kind) ?? 0)}</span>
        </a>
      ))}
    </nav>
  );
}

export function Events({ run }: { run: RunDetail }) {
  const chosen = currentQuery().kinds?.split(',') ?? [];
  const depths = useMemo(() => depthsOf(run.actions), [run]);
  const actions = chosen.length === 0 ? run.actions : run.actions.filter(({ kind }) => chosen.includes(kind));
  const start = Math.min(run.time, run.actions[0]?.time ?? run.time);
  const length = roundedUp(
    run.actions.reduce((most, { time, duration_ms = 0 }) => Math.max(most, time + duration_ms - start), 1),
  );
  const share = (ms: number): string => `${(ms / length) * 100}%`;

  return (
    <>
      <KindFilter actions={run.actions} chosen={chosen} />
      <div class="panel">
        <div class="event event-scale" aria-hidden="true">
          <span>Action</span>
          <span class="event-time">Took</span>
          <span class="event-ticks">
            {TICKS.map((tick) => (
              <span key={tick} style={{ left: `${tick * 100}%` }}>
                {duration(tick * length)}
              </span>
            ))}
          </span>
        </div>
        {actions.length === 0 && <Empty title="No action of this kind" />}
        <LongList rows={actions} rowHeight={ROW_HEIGHT}>
          {(action) => (
            <a key={action.id} class={`event ${toneOf(action)} kind-${action.kind}`} href={runPath(run.id, action.id)}>
              <span class="event-name" style={{ '--depth': chosen.length === 0 ? depths.get(action.id) : 0 }}>
                <Icon name={action.kind} />
                <span class="event-kind">{KIND_WORDS[action.kind]}</span>
                <code class="name">{subjectOf(action)}</code>
                <ActionBadge action={action} />
              </span>
              <span class="event-time">{action.duration_ms !== undefined && duration(action.duration_ms)}</span>
              <span class="event-track" title={`${duration(action.time - start)} into the run`}>
                <span
                  class={action.duration_ms === undefined ? 'event-moment' : 'event-bar'}
                  style={{
                    left: share(action.time - start),
                    width: action.duration_ms === undefined ? undefined : share(action.duration_ms),
                  }}
                />
              </span>
            </a>
          )}
        </LongList>
      </div>
    </>
  );
}
