// Acknowledging an alert and closing an escalation: the form, and who did it.
import type { TargetedSubmitEvent } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { SignOff } from '../../alerts/alert.js';
import { post, type RequestFailed } from '../data/request.js';
import { shared } from '../data/shared.js';
import { useStatus } from '../data/status.js';
import { Ago } from '../parts/layout.js';

const NAME_KEY = 'agentcol.name';

interface Task {
  readonly verb: 'Acknowledge' | 'Close escalation';
  /** What it is about, in a sentence. */
  readonly subject: string;
  readonly path: string;
  readonly onDone: () => void;
}

/** It outlives the row that opened it, which a live list may drop while the reader types. */
const openTask = shared<Task | undefined>(undefined);

export function SignOffButton(task: Task) {
  if (!useStatus().caller.roles.includes('admin')) return null;
  return (
    <button
      type="button"
      class="button"
      aria-label={`${task.verb}: ${task.subject}`}
      onClick={() => openTask.set(task)}
    >
      {task.verb}
    </button>
  );
}

function Form({ verb, subject, path, onDone }: Task) {
  const dialog = useRef<HTMLDialogElement>(null);
  const title = useId();
  const [isSending, setSending] = useState(false);
  const [problem, setProblem] = useState<string>();
  const { name: token } = useStatus().caller;
  const isClosing = verb !== 'Acknowledge';
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: TargetedSubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (isSending) return;
    const fields = new FormData(event.currentTarget);
    const name = String(fields.get('name')).trim();
    localStorage.setItem(NAME_KEY, name);
    setSending(true);
    setProblem(undefined);
    await post(path, { name: name || undefined, note: fields.get('note') }).then(
      () => dialog.current?.close(),
      ({ message }: RequestFailed) => setProblem(message),
    );
    setSending(false);
    onDone();
  }

  return (
    <dialog ref={dialog} class="panel" aria-labelledby={title} onClose={() => openTask.set(undefined)}>
      <form class="form" onSubmit={submit}>
        <h2 id={title}>{isClosing ? 'Close the escalation' : 'Acknowledge the alert'}</h2>
        <p class="soft">{subject}</p>
        <label>
          Your name
          <input
            name="name"
            required={isClosing}
            defaultValue={localStorage.getItem(NAME_KEY) || (token === 'anonymous' ? '' : token)}
          />
        </label>
        <label>
          Note
          <textarea name="note" rows={3} />
        </label>
        <p class="problem" role="alert">
          {problem}
        </p>
        <div class="controls">
          <button type="submit" class="button primary" aria-disabled={isSending}>
            {isSending ? 'Saving…' : verb}
          </button>
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function SignOffDialog() {
  const task = openTask.use();
  return task ? <Form {...task} /> : null;
}

export const SignedOff = ({ done, by: { name, note, token, time } }: { done: string; by: SignOff }) => (
  <span class="name small">
    {done} by <b>{name}</b>
    {token && token !== name && <bdi> ({token})</bdi>}, <Ago time={time} />
    {note && <bdi>: {note}</bdi>}
  </span>
);
