import type { ActionDetail, ContentPart, Run } from '../actions/action.js';
import { contentIn, detailOf, reportsByAction } from '../actions/detail.js';
import { attributesOf } from '../actions/digest/read.js';
import type { Report } from '../actions/report.js';
import { describeRun } from '../actions/sentence.js';
import { CONTENT } from '../conventions.js';
import type { Dossier } from './dossiers.js';
import { assembledOf, cursorOf, findRuns, limitOf, runsOfTrace } from './find-runs.js';
import type { Ledger } from './ledger.js';
import { unpackParcel } from './parcel.js';
import { newestFirst, runsNamed, type StoredRun } from './run-rows.js';
import type { Store } from './store.js';

/** About how much content one run's answer holds. Each part gets an equal share, and never less than the minimum. */
const RUN_CONTENT_CHARACTERS = 4_000_000;
const MIN_PART_CHARACTERS = 200;
/** A list reads the actions of its runs to tell what each did, but only so many. */
const MAX_SENTENCES = 100;
const MAX_ACTIONS_FOR_SENTENCE = 200;
const WHOLE_VALUES: ReadonlySet<string> = new Set(Object.values(CONTENT));

async function findRun(store: Store, id: string) {
  let found: StoredRun | undefined;
  // A link that was made while the run was going may name a part that has since found its place in another run.
  let sameTrace: StoredRun | undefined;
  for await (const runs of runsOfTrace(store, id)) {
    sameTrace ??= runs[0];
    found = runs.find(({ run }) => run.id === id.toLowerCase());
    if (found) break;
  }
  if (!found) {
    for await (const runs of runsNamed(store.database, [id])) {
      found = runs.sort(newestFirst).find(({ run }) => run.invocation_id === id);
      break;
    }
  }
  const stored = found ?? sameTrace;
  return stored && (await assembledOf(store, [stored]))[0];
}

export async function withSentences(store: Store, runs: readonly StoredRun[]): Promise<Run[]> {
  const short = runs.filter(({ run }) => run.action_count <= MAX_ACTIONS_FOR_SENTENCE).slice(0, MAX_SENTENCES);
  const found = await assembledOf(store, short);
  const actions = new Map(short.map((stored, index) => [stored, found[index]?.assembled.actions]));
  return runs.map((stored) => {
    const own = actions.get(stored);
    return own ? { sentence: describeRun(own), ...stored.run } : stored.run;
  });
}

async function* readContent(store: Store, { pieces }: Dossier, wanted: ReadonlySet<Report>) {
  const expired = store.now() - store.storage.retention.content;
  for (const { parcel, reports, receivedAt } of pieces) {
    const holders = reports.filter((report) => report.hasContent);
    if (!parcel || receivedAt <= expired || !holders.some((report) => wanted.has(report))) continue;
    const bytes = await store.shelves.read(store.database, parcel);
    for (const [index, record] of (bytes ? unpackParcel(bytes) : []).entries()) {
      const report = holders[index] as Report;
      if (wanted.has(report)) yield { report, parts: contentIn(record, report.source) };
    }
  }
}

function digestsOf({ pieces }: Dossier): Map<Report, Buffer> {
  const digests = new Map<Report, Buffer>();
  for (const { reports, digest } of pieces) for (const report of reports) digests.set(report, digest);
  return digests;
}

function cut(part: ContentPart, length: number): ContentPart {
  if (part.text.length <= length) return part;
  // Through bytes, so that the slice neither keeps the whole text alive nor ends in half a character.
  return { ...part, text: Buffer.from(part.text.slice(0, length)).toString(), truncated: true };
}

/** The content of each list of reports. What a span and its event or twin both hold is given once. */
async function contentOf(store: Store, dossier: Dossier, lists: readonly Report[][], length: number) {
  const held = new Map<Report, ContentPart[]>();
  for await (const { report, parts } of readContent(store, dossier, new Set(lists.flat()))) {
    held.set(
      report,
      parts.map((part) => cut(part, length)),
    );
  }
  return lists.map((reports) => {
    const seen = new Set<string>();
    const parts = reports.flatMap((report) => held.get(report) ?? []);
    // Single messages, which lie under other keys, can well be equal.
    const isRepeat = ({ key, text }: ContentPart): boolean =>
      WHOLE_VALUES.has(key) && seen.size === seen.add(key + text).size;
    return parts.filter((part) => !isRepeat(part));
  });
}

export function runQueries(store: Store): Pick<Ledger, 'runs' | 'run' | 'content'> {
  return {
    async runs(query = {}) {
      const limit = limitOf(query.limit);
      const found: StoredRun[] = [];
      for await (const slice of findRuns(store, query, limit + 1)) if (found.push(...slice) > limit) break;
      const page = found.slice(0, limit);
      return {
        runs: await withSentences(store, page),
        next: found.length > limit ? cursorOf(page.at(-1) as StoredRun) : null,
      };
    },

    async run(id) {
      const found = await findRun(store, id);
      if (!found) return undefined;
      const { run, actions } = found.assembled;
      const lists = reportsByAction(found.assembled);
      const holders = lists.flat().filter((report) => report.hasContent).length;
      const share = Math.max(MIN_PART_CHARACTERS, Math.floor(RUN_CONTENT_CHARACTERS / (3 * holders)));
      const content = await contentOf(store, found.dossier, lists, share);
      const digests = digestsOf(found.dossier);
      const attributes = (report: Report) => attributesOf(digests.get(report) as Buffer, report);
      const details = actions.map(
        (action, index): ActionDetail => detailOf(action, lists[index] ?? [], content[index] ?? [], attributes),
      );
      return { ...run, sentence: describeRun(actions), actions: details };
    },

    async content(runId, actionId) {
      const found = await findRun(store, runId);
      const index = found?.assembled.actions.findIndex((action) => action.id === actionId) ?? -1;
      if (!found || index < 0) return undefined;
      const reports = reportsByAction(found.assembled)[index] ?? [];
      return (await contentOf(store, found.dossier, [reports], Number.POSITIVE_INFINITY))[0];
    },
  };
}
