import type { Field, Type } from 'protobufjs';
import { DELIMITED, FIXED32, FIXED64, tagOf, VARINT } from '../wire.js';

const WIRE_TYPES = {
  message: DELIMITED,
  string: DELIMITED,
  bytes: DELIMITED,
  /** Bytes that OTLP writes in hex rather than base64. */
  id: DELIMITED,
  enum: VARINT,
  bool: VARINT,
  uint32: VARINT,
  sint32: VARINT,
  int64: VARINT,
  uint64: VARINT,
  fixed32: FIXED32,
  fixed64: FIXED64,
  sfixed64: FIXED64,
  double: FIXED64,
} as const;
export type FieldKind = keyof typeof WIRE_TYPES;

export const ID_FIELDS = ['traceId', 'spanId', 'parentSpanId'];

/** What writing one field needs to know, in one shape for all fields. */
export interface FieldPlan {
  readonly kind: FieldKind;
  readonly tag: number;
  readonly repeated: boolean;
  readonly packed: boolean;
  /** Whether a zero or an empty text is written too. */
  readonly keepsDefault: boolean;
  readonly fields: MessagePlan;
  readonly enumValues: ReadonlyMap<string, number>;
  /** The size of the message last written here, as a guess at the next. */
  lastSize: number;
}

/** Fields by their JSON name, and by its `looseName`. */
export type MessagePlan = ReadonlyMap<string, FieldPlan>;

/** Equal for `traceId`, `trace_id` and `TraceID`. */
export const looseName = (name: string): string => name.replaceAll('_', '').toLowerCase();

const plans = new Map<Type, MessagePlan>();

export function planOf(type: Type): MessagePlan {
  const known = plans.get(type);
  if (known) return known;
  const plan = new Map<string, FieldPlan>();
  // Entered before its fields, since AnyValue contains itself.
  plans.set(type, plan);
  for (const field of type.fieldsArray) {
    const fieldPlan = planField(field);
    plan.set(field.name, fieldPlan).set(looseName(field.name), fieldPlan);
  }
  return plan;
}

function kindOf({ name, type, resolvedType }: Field): FieldKind {
  if (resolvedType) return 'values' in resolvedType ? 'enum' : 'message';
  // The table's own key, which unlike the parser's copy of it compares by identity.
  return ID_FIELDS.includes(name) ? 'id' : (Object.keys(WIRE_TYPES).find((kind) => kind === type) as FieldKind);
}

/** `STATUS_CODE_ERROR`, and `ERROR` as people write it. */
function namesOf([name, value]: [string, number]): [string, number][] {
  return [name, name.slice(name.lastIndexOf('_') + 1)].map((each) => [each, value]);
}

function planField(field: Field): FieldPlan {
  const { id, repeated, partOf, resolvedType } = field;
  const kind = kindOf(field);
  const packed = repeated && WIRE_TYPES[kind] !== DELIMITED;
  return {
    kind,
    tag: tagOf(id, packed ? DELIMITED : WIRE_TYPES[kind]),
    repeated,
    packed,
    keepsDefault: repeated || partOf !== null,
    fields: resolvedType && 'fieldsArray' in resolvedType ? planOf(resolvedType) : new Map(),
    enumValues: new Map(
      resolvedType && 'values' in resolvedType ? Object.entries(resolvedType.values).flatMap(namesOf) : [],
    ),
    lastSize: 0,
  };
}
