import { useState } from 'preact/hooks';
import type { BudgetLevel, BudgetReport, BudgetUse, Pause, Target } from '../../budgets/budget.js';
import { labelOfScope } from '../../conventions.js';
import { post, type RequestFailed } from '../data/request.js';
import { useStatus } from '../data/status.js';
import { useAnswer } from '../data/use-answer.js';
import { capitalised, compact, dollars, period, SECOND } from '../format.js';
import { Badge, type Tone } from '../parts/badge.js';
import { Meter, Panel } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';

const TONES: Record<BudgetLevel, Tone> = { ok: 'busy', warning: 'warn', exceeded: 'bad' };
const SHOWN_PER_BUDGET = 5;

interface Line {
  readonly target: Target;
  readonly isPaused: boolean;
  readonly reason?: Pause['reason'];
  readonly spend?: { readonly budget: BudgetReport; readonly use: BudgetUse };
}

/** A line for each budget's largest spenders, and one for every other pause. */
function linesOf({ budgets, pauses }: { budgets: BudgetReport[]; pauses: Pause[] }): Line[] {
  const spending = budgets.flatMap((budget) => {
    const { each: scope, agent, service } = budget;
    const unused: BudgetUse[] = scope === 'agent' && agent ? [{ id: agent, used: 0, level: 'ok', paused: false }] : [];
    return (budget.use.length > 0 ? budget.use : unused).slice(0, SHOWN_PER_BUDGET).map((use): Line => {
      const pause = pauses.find((one) => one.scope === scope && one.id === use.id);
      return {
        target: { scope, id: use.id, service: pause ? pause.service : service },
        isPaused: use.paused || pause !== undefined,
        spend: { budget, use },
      };
    });
  });
  const others = pauses.filter(
    ({ scope, id }) => !spending.some(({ target }) => target.scope === scope && target.id === id),
  );
  return [...spending, ...others.map((pause) => ({ target: pause, isPaused: true, reason: pause.reason }))];
}

function spendText({ budget, use }: NonNullable<Line['spend']>): string {
  const amount = budget.unit === 'usd' ? dollars : compact;
  return `${amount(use.used)} of ${amount(budget.limit)}${budget.unit === 'usd' ? '' : ' tokens'} in ${period(budget.per_ms)}`;
}

export function Budgets() {
  const answer = useAnswer<{ budgets: BudgetReport[]; pauses: Pause[] }>('/api/budgets', 2 * SECOND);
  const mayOperate = useStatus().caller.roles.includes('admin');
  const [problem, setProblem] = useState<string>();

  function toggle({ target: { scope, id, service }, isPaused }: Line): void {
    setProblem(undefined);
    post(isPaused ? '/api/resume' : '/api/pause', { [scope]: id, service }).then(
      answer.refresh,
      (failure: RequestFailed) => setProblem(failure.message),
    );
  }

  return (
    <Panel title="Budgets">
      <Loaded answer={answer}>
        {(value) => {
          const lines = linesOf(value);
          if (lines.length === 0 && value.budgets.length > 0)
            return <p class="panel-body soft">Nothing has been spent against a budget yet.</p>;
          if (lines.length === 0) {
            return (
              <p class="panel-body soft">
                None is set. A budget under <code>alerts.budgets</code> warns at 80% and pauses the agent at 100%.
              </p>
            );
          }
          return lines.map((line, index) => {
            const { target, isPaused, reason, spend } = line;
            const cause = reason === 'budget_exceeded' ? 'Over its budget' : 'Paused by an operator';
            const verb = isPaused ? 'Resume' : 'Pause';
            return (
              <div key={index} class="panel-body budget">
                <div class="row">
                  <b class="cut">
                    {target.scope === 'agent'
                      ? target.id
                      : `${capitalised(labelOfScope(target.scope) ?? target.scope)} ${target.id}`}
                  </b>
                  {isPaused && <Badge tone="bad">Paused</Badge>}
                </div>
                {mayOperate && (
                  <button type="button" class="button" aria-label={`${verb} ${target.id}`} onClick={() => toggle(line)}>
                    {verb}
                  </button>
                )}
                <span class="soft small">{spend ? spendText(spend) : cause}</span>
                {spend && <Meter share={spend.use.used / spend.budget.limit} tone={TONES[spend.use.level]} />}
              </div>
            );
          });
        }}
      </Loaded>
      {problem && (
        <p class="panel-body problem" role="alert">
          {problem}
        </p>
      )}
    </Panel>
  );
}
