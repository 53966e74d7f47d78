import type { ProcessorSettings } from '../config/processors.js';
import { ATTR, type CaptureMode, intersectModes, parseCaptureMode } from '../conventions.js';
import type { RawBatch, SafeBatch, Signal } from '../otlp/batch.js';
import { REQUEST, RESOURCE_GROUP, SCOPE, SCOPE_GROUP } from '../otlp/fields.js';
import { Refusal } from '../otlp/refusal.js';
import { Fields } from '../otlp/wire.js';
import { textOf } from './attribute.js';
import { Enforcer, type Guard } from './capture/enforce.js';
import { LOG_LAYOUT, METRIC_LAYOUT, RESOURCE_LAYOUT, SCOPE_LAYOUT, SPAN_LAYOUT } from './layouts.js';
import { findText, type Message, readMessage } from './message.js';
import { Output } from './output.js';
import { createPolicies, type Policies, type Policy } from './policy.js';
import { describeScope, type ScopeEntry } from './recognise/catalogue.js';
import { normalise } from './recognise/normalise.js';
import { TelemetryRecord } from './recognise/record.js';
import { createScrubber, type Scrubber } from './scrub/scrubber.js';
import { type Tallied, Tally } from './tally.js';

/** Plain data, so that it can cross to a worker thread. */
export interface BoundarySettings {
  readonly processors: ProcessorSettings;
  readonly defaultMode: CaptureMode;
  readonly hashKey: Uint8Array;
}

export interface Processed {
  readonly batch: SafeBatch;
  /** Invalid records that were left out, and why the first one was. */
  readonly rejected: number;
  readonly reason: string;
  readonly tallied: readonly Tallied[];
}

/** The privacy boundary: the only way from a raw batch to a safe one, and a pure function of bytes and settings. */
export interface Boundary {
  /** Throws a `Refusal` when the request as a whole is invalid. `byKey` tallies each attribute apart. */
  process(raw: RawBatch, byKey?: boolean): Processed;
  /** The batch as it would be had no record been allowed more than `mode`. */
  narrow(batch: SafeBatch, mode: CaptureMode): SafeBatch;
  /** Counts, by key, all the content in a batch and all that the scrubber finds in it, whatever its mode. */
  inspect(batch: RawBatch | SafeBatch): readonly Tallied[];
}

export const MAX_RECORDS = 1_000_000;
const UNKNOWN_SERVICE = 'unknown_service';
const MAX_SERVICE_BYTES = 256;
const RECORD_LAYOUTS = { traces: SPAN_LAYOUT, logs: LOG_LAYOUT, metrics: METRIC_LAYOUT } as const;
const STRICT: Guard = { record: undefined, mode: 'NO_CONTENT' };

/** The mode that a message's attributes ask for. An unknown value asks for none, and two for what both allow. */
function askedMode({ attributes }: Message): CaptureMode | undefined {
  let mode: CaptureMode | undefined;
  for (const attribute of attributes) {
    if (attribute.key.name !== ATTR.captureMode) continue;
    const asked = parseCaptureMode(textOf(attribute) ?? '') ?? 'NO_CONTENT';
    mode = intersectModes(asked, mode ?? asked);
  }
  return mode;
}

const countPoints = (metric: Message): number => metric.children.reduce((sum, data) => sum + data.children.length, 0);

const holdsKeptContent = (message: Message): boolean =>
  message.attributes.some(({ key }) => key.name === ATTR.contentKept) || message.children.some(holdsKeptContent);

interface Tools {
  readonly policies: Policies;
  readonly scrubber: Scrubber;
  readonly secret: string;
  readonly keepsReasoning: boolean;
}

/** One walk over one request, down through its resources and scopes to each record. */
class Pass {
  records = 0;
  rejected = 0;
  reason = '';
  readonly output: Output;
  readonly enforcer: Enforcer;
  private seen = 0;
  private policy: Policy;
  private resourceMode: CaptureMode = 'NO_CONTENT';

  constructor(
    private readonly tools: Tools,
    private readonly signal: Signal,
    private readonly bytes: Buffer,
    private readonly tally: Tally,
    /** The mode of every record, when a batch is narrowed or inspected. */
    private readonly forcedMode: CaptureMode | undefined,
  ) {
    this.policy = tools.policies.common;
    this.output = new Output(bytes);
    this.enforcer = new Enforcer(this.output, tools.scrubber, tally, tools.keepsReasoning, this.policy);
  }

  run(): void {
    for (const request = new Fields(this.bytes); request.next(); ) {
      if (request.tag !== REQUEST.resourceGroups) continue;
      this.readResource(request);
      this.writeGroup(request, RESOURCE_LAYOUT, (scopeGroup) => {
        const scope = this.readScope(scopeGroup);
        this.writeGroup(scopeGroup, SCOPE_LAYOUT, (record) => this.writeRecord(record, scope));
      });
    }
  }

  /** Looks ahead, since protobuf lets the resource come after its records, and in several pieces. */
  private readResource(group: Fields): void {
    const { policies, scrubber } = this.tools;
    let service: string | undefined;
    let asked: CaptureMode | undefined;
    for (const field = group.inner(); field.next(); ) {
      if (field.tag !== RESOURCE_GROUP.resource) continue;
      const resource = readMessage(RESOURCE_LAYOUT, field, policies.common);
      const mode = askedMode(resource);
      service = findText(resource, ATTR.service) ?? service;
      if (mode !== undefined) asked = intersectModes(mode, asked ?? mode);
    }
    this.policy = policies.of(service ?? UNKNOWN_SERVICE);
    this.enforcer.policy = this.policy;
    this.resourceMode = asked ?? this.policy.defaultMode;
    const name = Buffer.from(service ?? UNKNOWN_SERVICE);
    const shown = scrubber.text(name, 0, name.length, 'metadata', () => {}) ?? name;
    this.tally.service = shown.toString('utf8', 0, MAX_SERVICE_BYTES);
  }

  private readScope(group: Fields): ScopeEntry {
    let name = '';
    for (const field = group.inner(); field.next(); ) {
      if (field.tag !== SCOPE_GROUP.scope) continue;
      for (const scope = field.inner(); scope.next(); ) if (scope.tag === SCOPE.name) name = scope.text();
    }
    return describeScope(name);
  }

  /** Resource groups and scope groups have the same three fields. A group that is left without records is not written. */
  private writeGroup(group: Fields, head: typeof RESOURCE_LAYOUT, writeMember: (member: Fields) => void): void {
    const { output, enforcer, policy, records } = this;
    const before = output.writer.length;
    const mark = output.writer.open(group.tag, group.end - group.start);
    for (const field = group.inner(); field.next(); ) {
      if (field.tag === SCOPE_GROUP.records) {
        if (++this.seen > MAX_RECORDS)
          throw new Refusal('too_large', `a request may hold ${MAX_RECORDS} records at most`);
        writeMember(field);
        continue;
      }
      this.tally.isAction = false;
      if (field.tag === SCOPE_GROUP.schemaUrl) enforcer.writeText(field);
      else if (field.tag === SCOPE_GROUP.scope) {
        enforcer.write(field.tag, readMessage(head, field, policy), policy.strict ? STRICT : undefined);
      }
    }
    if (this.records === records) output.writer.length = before;
    else output.writer.close(mark);
  }

  private writeRecord(field: Fields, scope: ScopeEntry): void {
    const before = this.output.writer.length;
    try {
      const message = readMessage(RECORD_LAYOUTS[this.signal], field, this.policy);
      this.enforcer.write(field.tag, message, this.guardOf(message, scope));
      this.records += this.signal === 'metrics' ? countPoints(message) : 1;
    } catch (error) {
      // Whatever went wrong, half a record is never passed on. Only a refusal's message is known to be free of payload.
      this.output.writer.length = before;
      this.rejected++;
      this.reason ||=
        error instanceof Refusal ? error.message : `a record could not be processed (${(error as Error).name})`;
    }
  }

  /** Recognises and normalises agent telemetry, and gives its mode. Other telemetry gets no guard, unless `strict`. */
  private guardOf(message: Message, scope: ScopeEntry): Guard | undefined {
    const { policy, forcedMode, tally } = this;
    tally.isAction = false;
    if (this.signal === 'metrics') return policy.strict ? STRICT : undefined;
    const record = new TelemetryRecord(message, scope, policy);
    if (record.dialects !== 0) {
      normalise(record, this.tools.secret);
      tally.isAction = record.kind !== 'step' && record.kind !== 'run';
    } else if (!policy.strict && !holdsKeptContent(message)) {
      return undefined;
    }
    // What a safe batch holds was allowed when it arrived, whatever the settings have become since.
    const mode = forcedMode ?? intersectModes(askedMode(message) ?? this.resourceMode, policy.maxMode);
    return { record, mode };
  }
}

export function createBoundary({ processors, defaultMode, hashKey }: BoundarySettings): Boundary {
  const { capture, redaction } = processors;
  const options = { hashKey, keepReasoning: capture.reasoning, maxValueBytes: capture.max_value_size };
  const scrubber = createScrubber(redaction, options);
  const tools: Tools = {
    policies: createPolicies(capture, defaultMode, scrubber),
    scrubber,
    secret: `fingerprint ${Buffer.from(hashKey).toString('base64')} `,
    keepsReasoning: capture.reasoning,
  };

  function run({ signal, bytes }: RawBatch | SafeBatch, byKey: boolean, forcedMode?: CaptureMode): Processed {
    const tally = new Tally(byKey);
    const pass = new Pass(tools, signal, bytes, tally, forcedMode);
    pass.run();
    const safe = pass.output.finish();
    const { records, rejected, reason, enforcer } = pass;
    const batch: SafeBatch = { stage: 'safe', signal, bytes: safe, records, hasContent: enforcer.hasContent };
    return { batch, rejected, reason, tallied: tally.rows };
  }

  return {
    process: (raw, byKey = false) => run(raw, byKey),
    inspect: (batch) => run(batch, true, 'SPAN_AND_EVENT').tallied,
    narrow: (batch, mode) => (batch.hasContent && mode !== 'SPAN_AND_EVENT' ? run(batch, false, mode).batch : batch),
  };
}
