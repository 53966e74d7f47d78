// A sender puts the same resource and scope at the head of every group, so each is read and written only once.
import type { CaptureMode } from '../conventions.js';
import { KEY } from '../dialects/keys.js';
import { ByteTable } from '../otlp/byte-memo.js';
import { SCOPE } from '../otlp/fields.js';
import { viewOf } from '../otlp/source.js';
import type { Fields, Snippet } from '../otlp/wire.js';
import { textOf } from './attribute.js';
import { askedMode } from './capture/asked-mode.js';
import type { Indexer } from './indexer.js';
import { type Layout, RESOURCE_LAYOUT } from './layouts.js';
import type { Policy } from './policy.js';

const REMEMBERED_HEADS = 4096;
export const MAX_REMEMBERED_HEAD_BYTES = 2048;

/** A resource or a scope, or one piece of it if it was sent in several. */
export interface Head {
  /** That of the service or of the scope. */
  readonly name: string | undefined;
  /** The mode that a resource asks for. */
  readonly mode: CaptureMode | undefined;
  /** What it came out as, if that left nothing to count. */
  written: { readonly policy: Policy; readonly field: Snippet } | undefined;
}

function readResource(field: Fields, indexer: Indexer): Head {
  const resource = indexer.read(RESOURCE_LAYOUT, field);
  return { mode: askedMode(resource.first), name: textOf(resource.find(KEY.service)), written: undefined };
}

function readScope(field: Fields): Head {
  let name: string | undefined;
  for (const scope = field.inner(); scope.next(); ) if (scope.tag === SCOPE.name) name = scope.text();
  return { mode: undefined, name, written: undefined };
}

export class Heads {
  private readonly known = new ByteTable<Head>(REMEMBERED_HEADS, MAX_REMEMBERED_HEAD_BYTES);

  at(field: Fields, layout: Layout, indexer: Indexer): Head {
    const { known } = this;
    const { start, end } = field;
    const view = viewOf(field.bytes);
    const isResource = layout === RESOURCE_LAYOUT;
    const isShort = end - start <= MAX_REMEMBERED_HEAD_BYTES;
    if (isShort && known.has(view, start, end, Number(isResource))) return known.answer;
    const head = isResource ? readResource(field, indexer) : readScope(field);
    if (isShort) known.add(view, start, end, Number(isResource), head);
    return head;
  }
}
