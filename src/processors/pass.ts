import { type CaptureMode, intersectModes } from '../conventions.js';
import { KEY } from '../dialects/keys.js';
import type { Signal } from '../otlp/batch.js';
import { REQUEST, RESOURCE_GROUP, SCOPE_GROUP } from '../otlp/fields.js';
import { Refusal } from '../otlp/refusal.js';
import { Fields, snippetOf } from '../otlp/wire.js';
import { askedMode } from './capture/asked-mode.js';
import { Enforcer } from './capture/enforce.js';
import { type Heads, MAX_REMEMBERED_HEAD_BYTES } from './heads.js';
import { Indexer } from './indexer.js';
import { type Layout, LOG_LAYOUT, METRIC_LAYOUT, RESOURCE_LAYOUT, SCOPE_LAYOUT, SPAN_LAYOUT } from './layouts.js';
import type { Message } from './message.js';
import { Output } from './output.js';
import type { Policies } from './policy.js';
import { describeScope, type ScopeEntry } from './recognise/catalogue.js';
import { normalise } from './recognise/normalise.js';
import { TelemetryRecord } from './recognise/record.js';
import type { Scrubber } from './scrub/scrubber.js';
import type { Tally } from './tally.js';

const MAX_RECORDS = 1_000_000;
const UNKNOWN_SERVICE = 'unknown_service';
const RECORD_LAYOUTS = { traces: SPAN_LAYOUT, logs: LOG_LAYOUT, metrics: METRIC_LAYOUT } as const;

/** What all passes of one boundary share. */
export interface Tools {
  readonly policies: Policies;
  readonly scrubber: Scrubber;
  readonly heads: Heads;
  /** A service's name as counts and logs may show it. */
  readonly shownService: (service: string) => string;
  readonly secret: string;
  readonly keepsReasoning: boolean;
}

function countPoints(message: Message): number {
  if (message.layout.isDataPoint) return 1;
  let points = 0;
  for (let part = message.first; part !== undefined; part = part.next)
    if (part.child) points += countPoints(part.child);
  return points;
}

function holdsKeptContent(message: Message): boolean {
  for (let part = message.first; part !== undefined; part = part.next) {
    if (part.key.slot === KEY.contentKept.slot || (part.child && holdsKeptContent(part.child))) return true;
  }
  return false;
}

/** One walk over one request, down through its resources and scopes to each record. */
export class Pass {
  records = 0;
  rejected = 0;
  reason = '';
  readonly output: Output;
  readonly enforcer: Enforcer;
  private readonly indexer: Indexer;
  private readonly record: TelemetryRecord;
  private readonly layout: Layout;
  private seen = 0;
  private resourceMode: CaptureMode = 'NO_CONTENT';

  constructor(
    private readonly tools: Tools,
    signal: Signal,
    bytes: Buffer,
    private readonly tally: Tally,
    /** The mode of every record, when a batch is narrowed or inspected. */
    private readonly forcedMode: CaptureMode | undefined,
  ) {
    this.layout = RECORD_LAYOUTS[signal];
    this.output = new Output(bytes);
    this.indexer = new Indexer(bytes, tools.policies.common);
    this.record = new TelemetryRecord(this.indexer);
    this.enforcer = new Enforcer(this.indexer, this.output, tools.scrubber, tally, tools.keepsReasoning);
  }

  run(): void {
    for (const request = new Fields(this.output.source); request.next(); ) {
      if (request.tag !== REQUEST.resourceGroups) continue;
      this.readResource(request);
      this.writeGroup(request, undefined);
    }
  }

  /** Looks ahead, since protobuf lets the resource come after its records, and in several pieces. */
  private readResource(group: Fields): void {
    const { policies, heads, shownService } = this.tools;
    const { indexer } = this;
    let service = UNKNOWN_SERVICE;
    let asked: CaptureMode | undefined;
    indexer.policy = policies.common;
    for (const field = group.inner(); field.next(); ) {
      if (field.tag !== RESOURCE_GROUP.resource) continue;
      const { name, mode } = heads.at(field, RESOURCE_LAYOUT, indexer);
      service = name ?? service;
      if (mode !== undefined) asked = intersectModes(mode, asked ?? mode);
    }
    indexer.policy = policies.of(service);
    this.resourceMode = asked ?? indexer.policy.defaultMode;
    this.tally.turnTo(shownService(service));
  }

  private readScope(group: Fields): ScopeEntry {
    let name = '';
    for (const field = group.inner(); field.next(); ) {
      if (field.tag === SCOPE_GROUP.scope) name = this.tools.heads.at(field, SCOPE_LAYOUT, this.indexer).name ?? name;
    }
    return describeScope(name);
  }

  /**
   * Writes a scope group, or without a `scope` a resource group: both have the same three fields. A group that is left
   * without records is not written.
   */
  private writeGroup(group: Fields, scope: ScopeEntry | undefined): void {
    const { output, records } = this;
    const before = output.writer.length;
    const mark = output.writer.open(group.tag, group.end - group.start);
    for (const field = group.inner(); field.next(); ) {
      this.tally.isAction = false;
      if (field.tag === SCOPE_GROUP.records) {
        if (++this.seen > MAX_RECORDS)
          throw new Refusal('too_large', `a request may hold ${MAX_RECORDS} records at most`);
        if (scope) this.writeRecord(field, scope);
        else this.writeGroup(field, this.readScope(field));
      } else if (field.tag === SCOPE_GROUP.scope) this.writeHead(field, scope ? SCOPE_LAYOUT : RESOURCE_LAYOUT);
      else if (field.tag === SCOPE_GROUP.schemaUrl) this.enforcer.writeSchemaUrl(field);
    }
    if (this.records === records) output.writer.length = before;
    else output.writer.close(mark);
  }

  private writeHead(field: Fields, layout: Layout): void {
    const { indexer, tally } = this;
    const { policy } = indexer;
    const out = this.output.writer;
    const head = this.tools.heads.at(field, layout, indexer);
    if (head.written?.policy === policy) {
      out.snippet(head.written.field);
      return;
    }
    const { total } = tally;
    const from = out.length;
    this.enforcer.write(field.tag, indexer.read(layout, field), policy.strict ? 'NO_CONTENT' : undefined);
    if (tally.total === total && field.end - field.start <= MAX_REMEMBERED_HEAD_BYTES)
      head.written = { policy, field: snippetOf(out.bytes.subarray(from, out.length)) };
  }

  private writeRecord(field: Fields, scope: ScopeEntry): void {
    const before = this.output.writer.length;
    try {
      const message = this.indexer.read(this.layout, field);
      if (this.layout === METRIC_LAYOUT) {
        this.enforcer.write(field.tag, message, this.indexer.policy.strict ? 'NO_CONTENT' : undefined);
        this.records += countPoints(message);
      } else {
        const mode = this.recognise(message, scope);
        this.enforcer.write(field.tag, message, mode, mode && this.record);
        this.records++;
      }
    } catch (error) {
      // Whatever went wrong, half a record is never passed on. Only a refusal's message is known to be free of payload.
      this.output.writer.length = before;
      this.rejected++;
      this.reason ||=
        error instanceof Refusal ? error.message : `a record could not be processed (${(error as Error).name})`;
    }
  }

  /** Recognises and normalises agent telemetry, and gives its mode. Other telemetry has none, unless `strict`. */
  private recognise(message: Message, scope: ScopeEntry): CaptureMode | undefined {
    const { record, forcedMode } = this;
    const { policy } = this.indexer;
    record.turnTo(message, scope);
    if (record.dialects !== 0) {
      normalise(record, this.tools.secret);
      this.tally.isAction = record.kind !== 'step' && record.kind !== 'run';
    } else if (!policy.strict && !holdsKeptContent(message)) {
      return undefined;
    }
    // What a safe batch holds was allowed when it arrived, whatever the settings have become since.
    return forcedMode ?? intersectModes(askedMode(record.find(KEY.captureMode)) ?? this.resourceMode, policy.maxMode);
  }
}
