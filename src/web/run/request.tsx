import { type ActionDetail, type RunDetail, UNKNOWN } from '../../actions/action.js';
import { sessionPath, withQuery } from '../address.js';
import { exactTime } from '../format.js';
import { Id } from '../parts/copy.js';
import { Facts, Panel } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { ABSENCE_WORDS, absenceIn } from './absence.js';
import { settingFacts } from './card.js';
import { Incomplete, Messages, useConversation } from './content-messages.js';
import { NoContent } from './content-view.js';

const MAX_SETTINGS = 10;

/** One call for each way in which a model was asked. */
function distinctRequests(calls: readonly ActionDetail[]): ActionDetail[] {
  const ways = calls.map(
    (call) => [JSON.stringify([call.agent, call.model, { ...call.settings, finish_reasons: 0 }]), call] as const,
  );
  return [...new Map(ways).values()].slice(0, MAX_SETTINGS);
}

/** The run's mode, or why it sent content without one. */
function captureOf(actions: readonly ActionDetail[]): string | undefined {
  const trigger = actions.find((action) => action.capture_trigger)?.capture_trigger;
  if (trigger) return trigger === 'demand' ? 'On demand' : 'On failure';
  return actions.find((action) => action.capture_mode)?.capture_mode;
}

export function Request({ run }: { run: RunDetail }) {
  const calls = run.actions.filter(({ kind, outcome }) => kind === 'model_call' && outcome !== 'blocked');
  const conversation = useConversation(run);
  return (
    <div class="columns">
      <div class="stack">
        <Panel title="Conversation">
          <div class="panel-body">
            <Loaded answer={conversation}>
              {(value) => (
                <>
                  <Incomplete of={value} />
                  {value.parts.length > 0 ? (
                    <Messages parts={value.parts} runId={run.id} />
                  ) : (
                    <NoContent>{ABSENCE_WORDS[absenceIn(run.actions) ?? 'not_captured']}.</NoContent>
                  )}
                </>
              )}
            </Loaded>
          </div>
        </Panel>
        <Panel title="Model settings">
          {calls.length === 0 && <p class="panel-body soft">No model was asked in this run.</p>}
          {distinctRequests(calls).map((call) => (
            <div key={call.id} class="panel-body">
              <Facts
                facts={[
                  ['Model', call.settings?.model ?? call.model ?? UNKNOWN],
                  ['Provider', call.provider],
                  ['Asked by', call.agent],
                  ...settingFacts(call).filter(([name]) => name !== 'model' && name !== 'finish_reasons'),
                ]}
              />
            </div>
          ))}
        </Panel>
      </div>
      <Panel title="Session">
        <div class="panel-body">
          <Facts
            facts={[
              ['Service', run.service],
              ['Agents', run.agents.join(', ')],
              ['Started', exactTime(run.time)],
              ['Session', run.session_id ? <Id id={run.session_id} href={sessionPath(run.session_id)} /> : 'None'],
              ['User', run.user_id && <Id id={run.user_id} href={withQuery('/runs', { user: run.user_id })} />],
              ['Invocation', run.invocation_id && <Id id={run.invocation_id} />],
              ['Trace', <Id key="trace" id={run.trace_id} />],
              ['Capture mode', captureOf(run.actions)],
            ]}
          />
        </div>
      </Panel>
    </div>
  );
}
