import type { Action, RunDetail } from '../../actions/action.js';
import { append } from '../../actions/multimap.js';
import type { MessagePart } from '../../conventions.js';
import { runPath } from '../address.js';
import { cost, count, duration, whole } from '../format.js';
import { ActionBadge } from '../parts/badge.js';
import { Facts, Panel } from '../parts/layout.js';
import { LongList } from '../parts/long-list.js';
import { Loaded } from '../parts/states.js';
import { ABSENCE_WORDS, absenceIn } from './absence.js';
import { tokenFacts } from './card.js';
import { CutShort, Incomplete, Messages, Said, useConversation } from './content-messages.js';
import { NoContent } from './content-view.js';
import { isTool } from './kinds.js';

const RESULT_HEIGHT = 44;

/** The time in which at least one of the actions was going, so that parallel calls do not count twice. */
function busyTime(actions: readonly Action[]): number {
  let total = 0;
  let reached = Number.NEGATIVE_INFINITY;
  for (const { time, duration_ms = 0 } of actions) {
    total += Math.max(0, time + duration_ms - Math.max(time, reached));
    reached = Math.max(reached, time + duration_ms);
  }
  return total;
}

/** What the model said last in this run: all after the last turn of another, unless a tool had the last word. */
function outputIn(parts: readonly MessagePart[]): MessagePart[] {
  const end = parts.findLastIndex(({ role }) => role === 'output') + 1;
  const start = parts.slice(0, end).findLastIndex(({ speaker, role }) => role !== 'output' || speaker === 'tool') + 1;
  return parts.slice(start, end);
}

export function Response({ run }: { run: RunDetail }) {
  const calls = run.actions.filter(({ kind }) => kind === 'model_call');
  const tools = run.actions.filter(isTool);
  const conversation = useConversation(run);
  const byAction = new Map<string | undefined, MessagePart[]>();
  for (const part of conversation.value?.parts ?? []) append(byAction, part.action_id, part);
  const absence = absenceIn(run.actions);
  const firstChunk = calls[0]?.time_to_first_chunk_ms;
  return (
    <div class="columns">
      <div class="stack">
        <Panel title="Output">
          <div class="panel-body">
            <Loaded answer={conversation}>
              {(value) => {
                const output = outputIn(value.parts);
                if (output.length > 0) return <Messages parts={output} runId={run.id} />;
                if (absence) return <NoContent>{ABSENCE_WORDS[absence]}.</NoContent>;
                return <p class="soft">No answer was recorded{run.in_progress && ' yet'}.</p>;
              }}
            </Loaded>
            {conversation.value && <Incomplete of={conversation.value} />}
          </div>
        </Panel>
        <Panel title="Tool calls">
          {tools.length === 0 && <p class="panel-body soft">No tool was called in this run.</p>}
          <LongList rows={tools} rowHeight={RESULT_HEIGHT}>
            {(action) => (
              <div key={action.id} class="panel-body">
                <div class="row">
                  <a class="cut" href={runPath(run.id, action.id)}>
                    <code>{action.tool ?? 'A tool'}</code>
                  </a>
                  <ActionBadge action={action} />
                  <span class="soft end">{action.duration_ms !== undefined && duration(action.duration_ms)}</span>
                </div>
                {byAction.get(action.id)?.map((part) => (
                  <div key={part.type + part.text} class="content">
                    <Said part={part} />
                    <CutShort part={part} runId={run.id} />
                  </div>
                ))}
              </div>
            )}
          </LongList>
        </Panel>
      </div>
      <div class="stack">
        <Panel title="Timing">
          <div class="panel-body">
            <Facts
              facts={[
                ['Whole run', duration(run.duration_ms)],
                ['In models', duration(busyTime(calls))],
                ['In tools', duration(busyTime(tools))],
                ['First chunk', firstChunk !== undefined && `after ${duration(firstChunk)}`],
              ]}
            />
          </div>
        </Panel>
        <Panel title="Tokens and cost">
          <div class="panel-body">
            <Facts
              facts={[
                ['Models', run.models.join(', ')],
                ['Model calls', whole(run.model_calls)],
                ...tokenFacts(run),
                ['Cost', cost(run)],
                ['No price known', run.unpriced_calls > 0 && count(run.unpriced_calls, 'call')],
                ['No usage reported', run.calls_without_usage > 0 && count(run.calls_without_usage, 'call')],
              ]}
            />
          </div>
        </Panel>
      </div>
    </div>
  );
}
