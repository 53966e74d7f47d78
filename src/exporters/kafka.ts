import { ProduceAcks, Producer } from '@platformatic/kafka';
import type { ExporterSettings } from '../config/exporters.js';
import { clientOptions, clusterAddress, reasonsOf } from '../kafka/client.js';
import { withDeadlines } from '../kafka/deadlines.js';
import type { SafeBatch } from '../otlp/batch.js';
import { ACCEPTED, type Answer, type Destination } from './destination.js';
import { MESSAGE_OVERHEAD_BYTES, partitionOf, toMessages, toRequests } from './kafka-messages.js';

const CONCURRENCY = 4;
/** The header of a batch of messages, and the few bytes by which regrouping may lengthen one. */
const BATCH_OVERHEAD_BYTES = 256;
const TOO_LARGE = ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'];

export function kafkaDestination(settings: ExporterSettings<'kafka'>): Destination {
  const { timeout } = settings;
  const { compression, max_message_bytes } = settings.producer;
  const address = clusterAddress(settings);
  const limitBytes = max_message_bytes - BATCH_OVERHEAD_BYTES;
  const producer = new Producer({ ...clientOptions(settings), timeout, compression });
  // Each failure also reaches the send that it concerns.
  producer.on('error', () => {});
  const { within, close } = withDeadlines(producer);

  async function produce(batch: SafeBatch): Promise<Answer> {
    const { topic } = settings[batch.signal];
    try {
      const metadata = await within(timeout, producer.metadata({ topics: [topic] }));
      const partitions = metadata.topics.get(topic)?.partitionsCount ?? 1;
      const keyed = toMessages(batch);
      if (keyed === undefined)
        return { kind: 'too_large', problem: 'a resource is too large to repeat for each trace' };
      const placed = keyed.map(({ key, value }) => ({ topic, key, value, partition: partitionOf(key, partitions) }));
      for (const messages of toRequests(placed, limitBytes))
        await within(timeout, producer.send({ messages, acks: ProduceAcks.ALL }));
      return ACCEPTED;
    } catch (error) {
      producer.clearMetadata();
      const reasons = reasonsOf(error);
      const problem = `${address} failed with ${reasons.join(', ')} for the topic ${topic}`;
      return { kind: reasons.some((reason) => TOO_LARGE.includes(reason)) ? 'too_large' : 'retry', problem };
    }
  }

  return {
    address,
    concurrency: CONCURRENCY,
    maxRequestBytes: limitBytes - MESSAGE_OVERHEAD_BYTES,
    send: (batch, abort) =>
      new Promise((resolve, reject) => {
        // The client cannot cancel a request, and a shutdown does not wait for one.
        abort.addEventListener('abort', reject);
        produce(batch)
          .then(resolve)
          .finally(() => abort.removeEventListener('abort', reject));
      }),
    close,
  };
}
