import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { isBusy, runCommand } from '../data/command.js';

interface CommandButtonProps {
  /** Completes "Could not". */
  readonly what: string;
  readonly command: () => Promise<unknown>;
  /** Shown until the collector has answered. */
  readonly meanwhile: string;
  readonly class?: string;
  readonly 'aria-label'?: string;
  readonly title?: string;
  readonly children: ComponentChildren;
}

/** It is never `disabled`, which would take the keyboard's focus from it. */
export function CommandButton({ what, command, meanwhile, children, ...attributes }: CommandButtonProps) {
  const [isRunning, setRunning] = useState(false);
  async function run({ detail: clicks }: MouseEvent): Promise<void> {
    if (isBusy.get() || clicks > 1) return;
    setRunning(true);
    await runCommand(what, command);
    setRunning(false);
  }
  return (
    <button type="button" class="button" {...attributes} aria-disabled={isBusy.use()} onClick={run}>
      {isRunning ? meanwhile : children}
    </button>
  );
}
