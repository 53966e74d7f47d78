import { type CaptureMode, intersectModes } from '../conventions.js';
import { KEY } from '../dialects/keys.js';
import type { Signal } from '../otlp/batch.js';
import { REQUEST, RESOURCE_GROUP, SCOPE, SCOPE_GROUP } from '../otlp/fields.js';
import { Refusal } from '../otlp/refusal.js';
import { Fields } from '../otlp/wire.js';
import { askedMode } from './capture/asked-mode.js';
import { Enforcer, type EnforcerSettings } from './capture/enforce.js';
import { Output } from './capture/output.js';
import type { ServiceRules } from './capture/service-rules.js';
import type { Counts } from './counts.js';
import { textOf } from './index/attribute.js';
import { Indexer } from './index/indexer.js';
import { type Layout, LOG_LAYOUT, METRIC_LAYOUT, RESOURCE_LAYOUT, SCOPE_LAYOUT, SPAN_LAYOUT } from './index/layouts.js';
import type { Message } from './index/message.js';
import { describeScope, type ScopeEntry } from './recognise/catalogue.js';
import { normalise } from './recognise/normalise.js';
import { TelemetryRecord } from './recognise/record.js';

export const MAX_RECORDS = 1_000_000;
export const tooManyRecords = (): Refusal =>
  new Refusal('too_large', `a request may hold ${MAX_RECORDS} records at most`);
export const UNKNOWN_SERVICE = 'unknown_service';
const RECORD_LAYOUTS = { traces: SPAN_LAYOUT, logs: LOG_LAYOUT, metrics: METRIC_LAYOUT } as const;

/** What all passes of one boundary share. */
export interface PassSettings extends EnforcerSettings {
  readonly rulesOf: (service?: string) => ServiceRules;
  /** A service's name as counts and logs may show it. */
  readonly shownService: (service: string) => string;
}

function countPoints(message: Message): number {
  if (message.layout.location === 'dataPoint') return 1;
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

function readScope(group: Fields): ScopeEntry {
  let name = '';
  for (const field = group.inner(); field.next(); ) {
    if (field.tag !== SCOPE_GROUP.scope) continue;
    for (const scope = field.inner(); scope.next(); ) if (scope.tag === SCOPE.name) name = scope.text();
  }
  return describeScope(name);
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
    private readonly settings: PassSettings,
    signal: Signal,
    bytes: Buffer,
    private readonly counts: Counts,
    /** The mode of every record, when a batch is narrowed or inspected. */
    private readonly forcedMode: CaptureMode | undefined,
  ) {
    this.layout = RECORD_LAYOUTS[signal];
    this.output = new Output(bytes);
    this.indexer = new Indexer(bytes, settings.cleanValues, settings.rulesOf());
    this.record = new TelemetryRecord(this.indexer);
    this.enforcer = new Enforcer(settings, this.indexer, this.output, counts, signal === 'metrics');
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
    const { rulesOf, shownService } = this.settings;
    const { indexer } = this;
    let service = UNKNOWN_SERVICE;
    let asked: CaptureMode | undefined;
    indexer.rules = rulesOf();
    for (const field = group.inner(); field.next(); ) {
      if (field.tag !== RESOURCE_GROUP.resource) continue;
      const resource = indexer.read(RESOURCE_LAYOUT, field);
      const mode = askedMode(resource.first);
      service = textOf(resource.find(KEY.service)) ?? service;
      if (mode !== undefined) asked = intersectModes(mode, asked ?? mode);
    }
    indexer.rules = rulesOf(service);
    this.resourceMode = asked ?? indexer.rules.defaultMode;
    this.counts.turnTo(shownService(service));
  }

  /**
   * Writes a scope group, or without a `scope` a resource group: both have the same three fields. A group that is left
   * without records is not written.
   */
  private writeGroup(group: Fields, scope: ScopeEntry | undefined): void {
    const { output, records, enforcer, indexer } = this;
    const before = output.writer.length;
    const mark = output.writer.open(group.tag, group.end - group.start);
    for (const field = group.inner(); field.next(); ) {
      this.counts.isAction = false;
      if (field.tag === SCOPE_GROUP.records) {
        if (++this.seen > MAX_RECORDS) throw tooManyRecords();
        if (scope) this.writeRecord(field, scope);
        else this.writeGroup(field, readScope(field));
      } else if (field.tag === SCOPE_GROUP.scope) {
        enforcer.write(field.tag, indexer.read(scope ? SCOPE_LAYOUT : RESOURCE_LAYOUT, field));
      } else if (field.tag === SCOPE_GROUP.schemaUrl) enforcer.writeSchemaUrl(field);
    }
    if (this.records === records) output.writer.length = before;
    else output.writer.close(mark);
  }

  private writeRecord(field: Fields, scope: ScopeEntry): void {
    const before = this.output.writer.length;
    try {
      const message = this.indexer.read(this.layout, field);
      if (this.layout === METRIC_LAYOUT) {
        this.enforcer.write(field.tag, message);
        this.records += countPoints(message);
      } else {
        this.writeSpanOrLog(field.tag, message, scope);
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

  private writeSpanOrLog(tag: number, message: Message, scope: ScopeEntry): void {
    const { record } = this;
    const { rules } = this.indexer;
    let { strictness } = rules;
    record.turnTo(message, scope);
    if (record.dialects !== 0) {
      strictness = 'agent';
      normalise(record, this.settings.secret);
      this.counts.isAction = record.kind !== 'step' && record.kind !== 'run';
    } else if (strictness === 'redact_only' && holdsKeptContent(message)) {
      // Content that a mode let through earlier must still expire.
      strictness = 'other';
    }
    // What a safe batch holds was allowed when it arrived, whatever the settings have become since.
    const mode =
      this.forcedMode ?? intersectModes(askedMode(record.find(KEY.captureMode)) ?? this.resourceMode, rules.maxMode);
    this.enforcer.write(tag, message, strictness, mode, record);
  }
}
