import { useRef, useState } from 'preact/hooks';
import type { BudgetLevel, Pause, Target } from '../../budgets/budget.js';
import { labelOfScope } from '../../conventions.js';
import { post } from '../data/request.js';
import { useStatus } from '../data/status.js';
import { useAnswer } from '../data/use-answer.js';
import { capitalised, compact, count, dollars, period, SECOND } from '../format.js';
import { Badge, type Tone } from '../parts/badge.js';
import { CommandButton } from '../parts/command-button.js';
import { Meter, Panel } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { type Budgets as Answer, inPlace, type Line, linesOf, SHOWN_PER_BUDGET } from './budget-lines.js';

const TONES: Record<BudgetLevel, Tone> = { ok: 'busy', warning: 'warn', exceeded: 'bad' };
const CAUSES: Record<Pause['reason'], string> = {
  budget_exceeded: 'Over its budget',
  paused_by_operator: 'Paused by an operator',
};
const USUAL_LINES = 12;

function nameOf({ scope, id, service }: Target): string {
  const name = scope === 'agent' ? id : `${capitalised(labelOfScope(scope) ?? scope)} ${id}`;
  return service ? `${name} in ${service}` : name;
}

function spendText({ budget, use }: Line['spends'][number]): string {
  const amount = budget.unit === 'usd' ? dollars : compact;
  return `${amount(use.used)} of ${amount(budget.limit)}${budget.unit === 'usd' ? '' : ' tokens'} in ${period(budget.per_ms)}`;
}

function Row({ line: { target, reasons, spends }, onChange }: { line: Line; onChange: () => void }) {
  const { scope, id, service } = target;
  const isPaused = reasons.length > 0;
  const [verb, meanwhile] = isPaused ? ['resume', 'Resuming…'] : ['pause', 'Pausing…'];
  return (
    <div class="panel-body budget">
      <div>
        <div class="row">
          <b class="name">{nameOf(target)}</b>
          {isPaused && <Badge tone="bad">Paused</Badge>}
        </div>
        <span class="soft small">
          {[...reasons.map((reason) => CAUSES[reason]), ...spends.map(spendText)].join(' · ') || 'Not paused'}
        </span>
      </div>
      {useStatus().caller.roles.includes('admin') && (
        <CommandButton
          aria-label={`${capitalised(verb)} ${id}`}
          what={`${verb} ${id}`}
          meanwhile={meanwhile}
          command={() => post(`/api/${verb}`, { [scope]: id, service }).then(onChange)}
        >
          {capitalised(verb)}
        </CommandButton>
      )}
      {spends.map(({ budget, use }, index) => (
        <Meter key={index} share={use.used / budget.limit} tone={TONES[use.level]} />
      ))}
    </div>
  );
}

function Lines({ answer, onChange }: { answer: Answer; onChange: () => void }) {
  const box = useRef<HTMLDivElement>(null);
  const shown = useRef<Line[]>([]);
  const [showsAll, setShowsAll] = useState(false);
  // No row moves while the pointer or the keyboard is on one.
  const isInUse = box.current?.matches(':hover, :focus-within');
  const lines = isInUse ? inPlace(shown.current, linesOf(answer)) : linesOf(answer);
  shown.current = lines;
  const hidden = showsAll ? [] : lines.slice(USUAL_LINES);

  if (lines.length === 0 && answer.budgets.length > 0)
    return <p class="panel-body soft">Nothing has been spent against a budget yet.</p>;
  if (lines.length === 0) {
    return (
      <p class="panel-body soft">
        None is set. A budget under <code>alerts.budgets</code> warns at 80% and pauses the agent at 100%.
      </p>
    );
  }
  return (
    <div ref={box}>
      {lines.slice(0, lines.length - hidden.length).map((line) => (
        <Row key={line.key} line={line} onChange={onChange} />
      ))}
      {hidden.length > 0 && (
        <p class="table-note">
          <button type="button" class="more" onClick={() => setShowsAll(true)}>
            Show {hidden.length} more, of which {hidden.filter(({ reasons }) => reasons.length > 0).length} paused
          </button>
        </p>
      )}
      {answer.budgets.some(({ use }) => use.length > SHOWN_PER_BUDGET) && (
        <p class="table-note">
          Of those that are not paused, each budget's {count(SHOWN_PER_BUDGET, 'largest spender')} are listed.
        </p>
      )}
    </div>
  );
}

export function Budgets() {
  const answer = useAnswer<Answer>('/api/budgets', 2 * SECOND);
  return (
    <Panel title="Budgets">
      <Loaded answer={answer}>{(value) => <Lines answer={value} onChange={answer.refresh} />}</Loaded>
    </Panel>
  );
}
