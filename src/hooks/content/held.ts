// Content that waits in memory until it is known whether its run goes wrong.
import type { CaptureTrigger } from '../../conventions.js';
import { warnOnce } from '../safely.js';
import { type ActionContent, sendContent } from './carrier.js';

/** In characters. Past either, the oldest content goes. */
const MAX_OF_RUN = 1024 * 1024;
const MAX_OF_PROCESS = 32 * MAX_OF_RUN;
/** What a piece costs besides its text. It also bounds the spans that are sent at once. */
const PIECE_COST = 1024;
/** Both places, so that it passes any `max` of the collector that allows content at all. */
const MODE = 'SPAN_AND_EVENT';

const sizeOf = ({ texts }: ActionContent): number =>
  Object.values(texts).reduce((size, text) => size + text.length, PIECE_COST);

/** The runs that hold anything, oldest first. One that is abandoned without an end is pushed out by later ones. */
const holders = new Set<HeldContent>();
let sizeOfAll = 0;

export class HeldContent {
  private pieces: ActionContent[] = [];
  private size = 0;
  private hasDropped = false;
  private hasEnded = false;
  private trigger: CaptureTrigger | undefined;

  /** `outer` is that of the same user's run in which this one started. */
  constructor(private readonly outer: HeldContent | undefined) {
    // A task that a run has left behind keeps its context, and may serve any number of runs.
    if (outer?.hasEnded) this.outer = undefined;
  }

  add(piece: ActionContent): void {
    if (this.trigger) sendContent(piece, MODE, this.trigger);
    else if (this.hasEnded) this.outer?.add(piece);
    else this.hold(piece);
  }

  /** Sends what is held, and from now on all that is added. */
  release(trigger: CaptureTrigger): void {
    // The outer run counts this one's escalations and blocked steps as its own, but it may recover from an error.
    if (trigger !== 'error') this.outer?.release(trigger);
    if (this.trigger) return;
    this.trigger = trigger;
    if (this.hasDropped) warnOnce('captureOnFailure had no room for all of a run, and left out its oldest content.');
    const byAction = new Map<string, ActionContent>();
    for (const piece of this.takeAll()) {
      const first = byAction.get(piece.action.spanId);
      if (first) Object.assign(first.texts, piece.texts);
      else byAction.set(piece.action.spanId, piece);
    }
    for (const content of byAction.values()) sendContent(content, MODE, trigger);
  }

  /** The content of a run that went well is forgotten, unless the run around it can still fail. */
  end(hasFailed: boolean): void {
    if (hasFailed) this.release('error');
    this.hasEnded = true;
    for (const piece of this.takeAll()) this.outer?.add(piece);
  }

  private hold(piece: ActionContent): void {
    this.pieces.push(piece);
    this.resize(sizeOf(piece));
    while (this.size > MAX_OF_RUN) this.dropOldest();
    while (sizeOfAll > MAX_OF_PROCESS) holders.values().next().value?.dropOldest();
  }

  private dropOldest(): void {
    this.hasDropped = true;
    this.resize(-sizeOf(this.pieces.shift() as ActionContent));
  }

  private takeAll(): ActionContent[] {
    const { pieces } = this;
    this.pieces = [];
    this.resize(-this.size);
    return pieces;
  }

  private resize(change: number): void {
    this.size += change;
    sizeOfAll += change;
    if (this.size > 0) holders.add(this);
    else holders.delete(this);
  }
}
