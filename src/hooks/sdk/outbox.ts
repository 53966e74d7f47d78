// The span processor that exports. The SDK's own drops a batch when the collector is away for a few seconds, bounds
// neither requests nor memory in bytes, and keeps a finished script alive while it works through a dead queue.
import { type Attributes, context, ROOT_CONTEXT, TraceFlags } from '@opentelemetry/api';
import type { core, tracing } from '@opentelemetry/sdk-node';
import { UNTRACED } from '../collector/connection.js';
import { safely, warnOnce } from '../safely.js';
import { variable } from '../variables.js';
import { createExporter, type ExporterRecipe } from './exporter.js';
import { sendFromChild } from './last-send.js';

/** The SDK's default is five seconds, too long for alerts and budgets. */
const BATCH_DELAY_MS = 200;
const RETRY_DELAY_MS = 1000;
const BATCH_SPANS = 512;
const QUEUE_SPANS = 16_384;
/** Sizes are in characters, each at most three bytes. gRPC servers take 4 MiB. */
const BATCH_SIZE = 1024 * 1024;
const QUEUE_SIZE = 32 * 1024 * 1024;
/** DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED and UNAVAILABLE. Any other numeric code, HTTP's too, is a final refusal. */
const RETRYABLE_GRPC_CODES: readonly unknown[] = [4, 8, 14];

interface Batch {
  readonly spans: tracing.ReadableSpan[];
  size: number;
}

const setting = (name: string, fallback: number): number => {
  const value = Number(variable(name));
  return value >= 0 ? value : fallback;
};

function sizeOfAttributes(attributes: Attributes | undefined): number {
  let size = 0;
  for (const key in attributes) {
    const value = attributes[key];
    size += key.length + (typeof value === 'string' ? value.length : 0);
  }
  return size;
}

const sizeOf = ({ attributes, events }: tracing.ReadableSpan): number =>
  events.reduce((size, event) => size + sizeOfAttributes(event.attributes), sizeOfAttributes(attributes));

/** Only what is exported. The span itself holds on to its run, with state of any size. */
function detached(span: tracing.ReadableSpan): tracing.ReadableSpan {
  const ids = span.spanContext();
  return {
    spanContext: () => ids,
    name: span.name,
    kind: span.kind,
    parentSpanContext: span.parentSpanContext,
    startTime: span.startTime,
    endTime: span.endTime,
    duration: span.duration,
    ended: span.ended,
    status: span.status,
    attributes: span.attributes,
    links: span.links,
    events: span.events,
    resource: span.resource,
    instrumentationScope: span.instrumentationScope,
    droppedAttributesCount: span.droppedAttributesCount,
    droppedEventsCount: span.droppedEventsCount,
    droppedLinksCount: span.droppedLinksCount,
  };
}

export class Outbox implements tracing.SpanProcessor {
  private readonly delayMs = setting('OTEL_BSP_SCHEDULE_DELAY', BATCH_DELAY_MS);
  private readonly batchSpans = setting('OTEL_BSP_MAX_EXPORT_BATCH_SIZE', BATCH_SPANS);
  private readonly queueSpans = setting('OTEL_BSP_MAX_QUEUE_SIZE', QUEUE_SPANS);
  private readonly exporter: tracing.SpanExporter;
  /** Oldest first. A batch stays here until the collector has taken or refused it. */
  private readonly batches: Batch[] = [];
  private filling: Batch | undefined;
  private spans = 0;
  private size = 0;
  private timer: NodeJS.Timeout | undefined;
  private sending: Promise<void> | undefined;
  private isFailing = false;
  private isShutDown = false;

  constructor(private readonly recipe: ExporterRecipe) {
    this.exporter = createExporter(recipe);
    process.on('exit', this.onExit);
  }

  onStart(): void {}

  onEnd(span: tracing.ReadableSpan): void {
    if (this.isShutDown || !(span.spanContext().traceFlags & TraceFlags.SAMPLED)) return;
    if (this.spans >= this.queueSpans || this.size >= QUEUE_SIZE) {
      warnOnce('Spans are being dropped: too many are waiting for the collector.');
      return;
    }
    const size = sizeOf(span);
    if (!this.filling || this.filling.spans.length >= this.batchSpans || this.filling.size + size > BATCH_SIZE) {
      this.filling = { spans: [], size: 0 };
      this.batches.push(this.filling);
    }
    this.filling.spans.push(detached(span));
    this.filling.size += size;
    this.spans++;
    this.size += size;
    if (this.batches.length > 1 && !this.isFailing) void this.send();
    else this.schedule();
  }

  /** Ends when all that was waiting has been sent, or at the first failure. */
  async forceFlush(): Promise<void> {
    await this.sending;
    await this.send();
  }

  async shutdown(): Promise<void> {
    this.isShutDown = true;
    await this.forceFlush();
    process.off('exit', this.onExit);
    await this.exporter.shutdown();
  }

  /** The batch under way goes again, since it may not have arrived. The collector counts a resent span once. */
  private readonly onExit = (): void => {
    const batches = this.batches.map(({ spans }) => spans);
    if (batches.length > 0) safely(() => sendFromChild(this.recipe, batches));
  };

  private schedule(): void {
    if (this.timer || this.sending || this.isShutDown) return;
    const delay = this.isFailing ? RETRY_DELAY_MS : this.delayMs;
    // A timer keeps the context that it was set in, and with it a run.
    this.timer = context.with(ROOT_CONTEXT, () => setTimeout(() => this.send(), delay).unref());
  }

  private send(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.sending ??= this.sendWaiting().finally(() => {
      this.sending = undefined;
      if (this.spans > 0) this.schedule();
    });
    return this.sending;
  }

  private async sendWaiting(): Promise<void> {
    for (let count = this.batches.length; count > 0 || this.batches.length > 1; count--) {
      const batch = this.batches[0] as Batch;
      if (batch === this.filling) this.filling = undefined;
      this.isFailing = !(await this.deliver(batch));
      if (this.isFailing) return;
      this.batches.shift();
      this.spans -= batch.spans.length;
      this.size -= batch.size;
    }
  }

  /** False when it is worth trying again. */
  private async deliver({ spans }: Batch): Promise<boolean> {
    try {
      await spans[0]?.resource.waitForAsyncAttributes?.();
      const { error } = await new Promise<core.ExportResult>((resolve) => {
        context.with(UNTRACED, () => this.exporter.export(spans, resolve));
      });
      if (!error) return true;
      const { code } = error as { code?: unknown };
      const isFinal = typeof code === 'number' && !RETRYABLE_GRPC_CODES.includes(code);
      warnOnce(
        isFinal
          ? `The collector refused spans with status ${code}.`
          : 'The collector cannot be reached. Spans are waiting.',
      );
      return isFinal;
    } catch {
      warnOnce('Spans could not be encoded, and were dropped.');
      return true;
    }
  }
}
