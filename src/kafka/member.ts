// One membership of a consumer group. The client keeps it alive; what is fetched and committed is decided here, since
// the client's message stream costs an object tree per message and ends for good on an offset that has expired.
import { Consumer, type fetchV17, ListOffsetTimestamps } from '@platformatic/kafka';
import type { KafkaReceiverSettings } from '../config/kafka.js';
import { clientOptions, reasonsOf } from './client.js';
import { withDeadlines } from './deadlines.js';
import { readFramedSnappy } from './snappy.js';

const FETCH_BYTES = 4 * 1024 * 1024;
const PARTITION_BYTES = 1024 * 1024;
/** A fetch waits for this much, or this long, so that steady traffic comes in batches worth handling. */
const MIN_FETCH_BYTES = 256 * 1024;
const MAX_WAIT_MS = 100;
const HEARTBEATS_PER_SESSION = 5;
const REBALANCE_TIMEOUT_MS = 20_000;
/** Beyond the time that a rebalance may take. */
const ANSWER_MS = 10_000;
const UNKNOWN_EPOCH = -1;
/** Among a batch's attributes: it marks the end of a transaction, and holds no message. */
const IS_CONTROL = 1 << 5;
const REBALANCING = ['REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION'];

export interface Place {
  readonly topic: string;
  readonly partition: number;
  /** The next offset to read. */
  readonly offset: bigint;
}

/** What one fetch brought from one partition. `offset` lies behind it. */
export interface Fetched extends Place {
  readonly values: Buffer[];
  /** How many messages the partition has beyond. */
  readonly lag: number;
}

export const placeKey = ({ topic, partition }: Omit<Place, 'offset'>): string => `${topic}:${partition}`;

export interface MemberParts {
  /** How far this collector has read each partition, in any membership. */
  readonly readUpTo: ReadonlyMap<string, Place>;
  /** Called for messages that the topic's retention deleted before the group had read them. */
  readonly onExpired: (topic: string, messages: number) => void;
}

export type Member = ReturnType<typeof createMember>;

/** After any rejection the member is of no more use: close it and make another. */
export function createMember(settings: KafkaReceiverSettings, { readUpTo, onExpired }: MemberParts) {
  readFramedSnappy();
  const topics = settings.signals.map((signal) => settings[signal].topic);
  const rebalanceTimeout = Math.max(REBALANCE_TIMEOUT_MS, settings.session_timeout);
  const consumer = new Consumer({
    ...clientOptions(settings),
    groupId: settings.group_id,
    sessionTimeout: settings.session_timeout,
    heartbeatInterval: Math.floor(settings.session_timeout / HEARTBEATS_PER_SESSION),
    rebalanceTimeout,
  });
  const { within, close } = withDeadlines(consumer);
  const answered = <Result>(work: Promise<Result>) => within(rebalanceTimeout + ANSWER_MS, work);
  let failure: unknown;
  let reassigned = false;
  let places = new Map<string, Place>();
  let partitionCounts = '';
  consumer.on('consumer:group:join', () => {
    reassigned = true;
  });
  // After either of these the client sends no more heartbeats.
  consumer.on('error', (error) => {
    failure = error;
  });
  consumer.on('consumer:heartbeat:error', ({ error }) => {
    failure = error;
  });

  async function findPlaces(): Promise<Map<string, Place>> {
    const assignments = consumer.assignments ?? [];
    const found = new Map<string, Place>();
    if (assignments.length === 0) return found;
    const committed = await consumer.listCommittedOffsets({ topics: assignments });
    const starts = await consumer.listOffsets({ topics, timestamp: ListOffsetTimestamps.EARLIEST });
    // With open transactions, since the group's last reader may have passed their start.
    const ends = await consumer.listOffsets({
      topics,
      timestamp: ListOffsetTimestamps.LATEST,
      isolationLevel: 'READ_UNCOMMITTED',
    });
    for (const { topic, partitions } of assignments) {
      for (const partition of partitions) {
        const key = placeKey({ topic, partition });
        const [start = 0n, end = 0n, byGroup = -1n] = [starts, ends, committed].map(
          (all) => all.get(topic)?.[partition],
        );
        const byUs = readUpTo.get(key)?.offset ?? -1n;
        let offset = byUs > byGroup ? byUs : byGroup;
        if (offset < 0n) offset = settings.initial_offset === 'latest' ? end : start;
        if (offset < start) onExpired(topic, Number(start - offset));
        // Beyond the end means that the topic was made anew.
        found.set(key, { topic, partition, offset: offset < start || offset > end ? start : offset });
      }
    }
    return found;
  }

  function unpack(response: fetchV17.FetchResponse, topicById: ReadonlyMap<string, string>): Fetched[] {
    const fetched: Fetched[] = [];
    for (const { topicId, partitions } of response.responses) {
      const topic = topicById.get(topicId) ?? '';
      for (const { partitionIndex: partition, records: batches, highWatermark, abortedTransactions } of partitions) {
        const key = placeKey({ topic, partition });
        const from = places.get(key)?.offset ?? 0n;
        const values: Buffer[] = [];
        let offset = from;
        for (const { firstOffset, lastOffsetDelta, attributes, producerId, records } of batches ?? []) {
          offset = firstOffset + BigInt(lastOffsetDelta + 1);
          // An aborted transaction lasts until its producer's next control batch.
          const aborted = abortedTransactions.findIndex(
            (each) => each.producerId === producerId && each.firstOffset <= firstOffset,
          );
          if (aborted >= 0 && attributes & IS_CONTROL) abortedTransactions.splice(aborted, 1);
          if (aborted >= 0 || attributes & IS_CONTROL) continue;
          const alreadyRead = Number(from - firstOffset);
          for (const { offsetDelta, value } of records) if (value && offsetDelta >= alreadyRead) values.push(value);
        }
        // A broker fills its answer in the order asked, so a partition that was served goes to the back.
        if (offset > from) places.delete(key);
        places.set(key, { topic, partition, offset });
        fetched.push({ topic, partition, offset, values, lag: Math.max(0, Number(highWatermark - offset)) });
      }
    }
    return fetched;
  }

  async function fetchFromLeaders(): Promise<Fetched[]> {
    const metadata = await consumer.metadata({ topics });
    const counts = topics.map((topic) => metadata.topics.get(topic)?.partitionsCount).join();
    // Only a rebalance hands out partitions that were added to a topic.
    if (partitionCounts !== '' && counts !== partitionCounts) await consumer.joinGroup({});
    partitionCounts = counts;

    const requests = new Map<number, Parameters<typeof consumer.fetch>[0]['topics']>();
    const topicById = new Map<string, string>();
    for (const { topic, partition, offset } of places.values()) {
      const { id = '', partitions = [] } = metadata.topics.get(topic) ?? {};
      const leader = partitions[partition]?.leader ?? -1;
      // A partition without a leader holds no other up.
      if (leader < 0) continue;
      topicById.set(id, topic);
      const epochs = { currentLeaderEpoch: UNKNOWN_EPOCH, lastFetchedEpoch: UNKNOWN_EPOCH };
      const wanted = { partition, fetchOffset: offset, partitionMaxBytes: PARTITION_BYTES, ...epochs };
      requests.set(leader, [...(requests.get(leader) ?? []), { topicId: id, partitions: [wanted] }]);
    }
    const limits = { minBytes: MIN_FETCH_BYTES, maxBytes: FETCH_BYTES, maxWaitTime: MAX_WAIT_MS };
    const responses = await Promise.all(
      [...requests].map(([node, wanted]) => consumer.fetch({ node, topics: wanted, ...limits })),
    );
    return responses.flatMap((response) => unpack(response, topicById));
  }

  return {
    async join(): Promise<void> {
      await answered(consumer.metadata({ topics }));
      consumer.topics.trackAll(...topics);
      await answered(consumer.joinGroup({}));
    },

    /** An entry for each partition that this member holds and could reach, with or without messages. */
    async fetch(): Promise<Fetched[]> {
      if (failure !== undefined) throw failure;
      if (reassigned) {
        reassigned = false;
        places = await answered(findPlaces());
      }
      return answered(fetchFromLeaders());
    },

    /** Partitions that have gone to another member are left out: that one reads them again. */
    async commit(safe: Iterable<Place>): Promise<void> {
      const holds = ({ topic, partition }: Place): boolean =>
        Boolean(consumer.assignments?.some((held) => held.topic === topic && held.partitions.includes(partition)));
      const offsets = [...safe].filter(holds).map((place) => ({ ...place, leaderEpoch: UNKNOWN_EPOCH }));
      if (offsets.length === 0) return;
      await answered(consumer.commit({ offsets })).catch((error: unknown) => {
        // The next heartbeat rejoins, and the next commit has these offsets too. Leaving would start another rebalance.
        if (!reasonsOf(error).some((reason) => REBALANCING.includes(reason))) throw error;
      });
    },

    close,
  };
}
