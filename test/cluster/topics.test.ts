// The Kafka exporter and receiver against a real broker and the real OpenTelemetry Collector.
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Consumer, createPartitionsV3, deleteRecordsV2, Producer } from '@platformatic/kafka';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { exportersSchema } from '../../src/config/exporters.js';
import { kafkaReceiverSchema } from '../../src/config/kafka.js';
import { exporterConsumers, startExporters } from '../../src/exporters/exporters.js';
import { partitionOf } from '../../src/exporters/kafka-messages.js';
import { startKafkaReceiver } from '../../src/receivers/kafka.js';
import { otelcolProgram, startOtelcol } from '../interop/programs/otelcol.js';
import { freeAddresses } from '../interop/programs/server.js';
import { openTestQueue } from '../queue/support.js';
import { startBackend } from '../support/backend.js';
import { makeBoundary } from '../support/boundary.js';
import { makeCertificate } from '../support/certificate.js';
import { logs, recordsOf, request, traces } from '../support/otlp.js';
import { PARTITIONS, SASL_MECHANISMS, startKafka } from './kafka.js';

const ADMIN_MS = 30_000;
const password = randomUUID();
let directory: string;
let certificate;
let kafka;

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), 'agentcol-topics-'));
  certificate = makeCertificate(directory);
  const secure = { keyPem: String(certificate.key), certPem: String(certificate.cert), username: 'edge', password };
  await otelcolProgram();
  kafka = await startKafka({ secure });
});
afterAll(async () => {
  await kafka?.close();
  await rm(directory, { recursive: true });
});

const newTraceId = () => randomBytes(16).toString('hex');

/** While a topic is being made some of its partitions refuse, and a writer's retry would repeat messages. */
async function newTopic() {
  const topic = randomUUID();
  await kafka.admin((admin) => admin.createTopics({ topics: [topic], partitions: PARTITIONS, replicas: 1 }));
  const consumer = new Consumer({ ...kafka.client, groupId: topic });
  await expect.poll(() => consumer.listOffsets({ topics: [topic] })).toBeDefined();
  await consumer.close();
  return { topic };
}

const ownTopic = async () => ({ traces: await newTopic(), signals: ['traces'] });
const chat = (name, content = 'a private question') => ({
  name,
  traceId: newTraceId(),
  attributes: { 'gen_ai.operation.name': 'chat', 'gen_ai.input.messages': content },
});
const gauge = request('metrics', [{ name: 'depth', gauge: { dataPoints: [{ asInt: 3 }] } }]);

/** A boundary that keeps content, a queue, and the Kafka exporter. */
async function startWriter(settings = {}) {
  const exportersSettings = exportersSchema.parse({ kafka: { brokers: kafka.broker, ...settings } });
  const { queue, directory, observability, logged } = await openTestQueue({
    consumers: exporterConsumers(exportersSettings),
  });
  const { process, narrow } = makeBoundary({ capture: { default: 'SPAN_AND_EVENT' } });
  const exporters = await startExporters(exportersSettings, { queue, narrow, directory, ...observability });
  onTestFinished(() => exporters.close(0));
  const append = (signal, bytes) => queue.append(process({ stage: 'raw', signal, bytes }).batch);
  async function write(signal, bytes) {
    const position = await append(signal, bytes);
    await expect.poll(() => queue.released()).toBe(position);
  }
  return { append, write, logged, health: () => exporters.health()[0] };
}

/** The Kafka receiver, a boundary on its defaults, and a queue that nobody releases. */
async function startReader(settings = {}) {
  const { queue, observability, readAll, metric } = await openTestQueue();
  const { process } = makeBoundary();
  const ingest = async (raw) => ({ position: await queue.append(process(raw).batch) });
  const parsed = kafkaReceiverSchema.parse({ brokers: kafka.broker, group_id: randomUUID(), ...settings });
  const receiver = startKafkaReceiver(parsed, { ingest, released: queue.released, ...observability });
  onTestFinished(() => receiver.close());
  const records = async (signal = 'traces') =>
    (await readAll()).filter((batch) => batch.signal === signal).flatMap(({ bytes }) => recordsOf(signal, bytes));
  const names = async (signal = 'traces') => (await records(signal)).map((each) => each.name ?? each.eventName).sort();
  return { receiver, queue, records, names, metric };
}

async function messagesOf(topic: string) {
  const consumer = new Consumer({ ...kafka.client, groupId: randomUUID() });
  const ends = (await consumer.listOffsets({ topics: [topic] })).get(topic);
  const total = Number(ends.reduce((sum, end) => sum + end));
  const messages = [];
  for await (const message of await consumer.consume({ topics: [topic], mode: 'earliest', maxWaitTime: 100 })) {
    if (messages.push(message) === total) break;
  }
  await consumer.close(true);
  return messages;
}

test('a message holds one trace, under its id, and no content unless told', async () => {
  const [quiet, told] = [await ownTopic(), await ownTopic()];
  const spans = Array.from({ length: 30 }, () => chat('chat a'));
  const bytes = traces([...spans, ...spans.map((span) => ({ ...span, spanId: '00000000000000b2' }))]);
  await (await startWriter(quiet)).write('traces', bytes);
  await (await startWriter({ ...told, capture: 'SPAN_ONLY' })).write('traces', bytes);

  const messages = await messagesOf(quiet.traces.topic);
  expect(messages).toHaveLength(30);
  for (const { key, value } of messages) {
    expect(recordsOf('traces', value).map(({ traceId }) => traceId)).toEqual([String(key), String(key)]);
    expect(value.includes('private question')).toBe(false);
  }
  expect((await messagesOf(told.traces.topic))[0].value.includes('private question')).toBe(true);
});

test("a trace above the brokers' limit arrives in several messages", async () => {
  const topic = await ownTopic();
  const traceId = newTraceId();
  const spans = [3_000_000, ...Array(30).fill(100_000)].map((size) => ({
    ...chat('chat a', 'word '.repeat(size / 5)),
    traceId,
  }));
  const { write, health } = await startWriter({ ...topic, capture: 'SPAN_ONLY' });
  await write('traces', traces(spans));
  const messages = await messagesOf(topic.traces.topic);
  expect(Math.max(...messages.map(({ value }) => value.length))).toBeLessThan(1_000_000);
  const arrived = messages.flatMap(({ value }) => recordsOf('traces', value));
  expect(arrived.map(({ attributes }) => attributes['agentcol.truncated'])).toEqual([
    true,
    ...Array(30).fill(undefined),
  ]);
  expect(health().droppedRecords).toBe(0);
});

test.each(SASL_MECHANISMS)('TLS and %s: a wrong password loses nothing and is not logged', async (mechanism) => {
  const topic = await ownTopic();
  const login = (secret) => ({
    ...topic,
    brokers: [kafka.secureBroker],
    tls: { ca_file: certificate.files.cert_file },
    auth: { sasl: { mechanism: mechanism.toLowerCase(), username: 'edge', password: secret } },
  });
  const wrong = await startWriter(login(`not-${password}`));
  await wrong.append('traces', traces([chat('chat refused')]));
  await expect.poll(() => wrong.health().problem).toContain('SASL_AUTHENTICATION_FAILED');
  expect(wrong.health().backlogBytes).toBeGreaterThan(0);
  expect(wrong.logged()).not.toContain(password);

  await (await startWriter(login(password))).write('traces', traces([{ name: 'a' }]));
  await expect.poll((await startReader(login(password))).names).toEqual(['a']);
});

test('a broker that stops answering is reported, and both sides go on when it is back', async () => {
  const topic = await ownTopic();
  const writer = await startWriter({ ...topic, timeout: '2s' });
  const { names, metric } = await startReader(topic);
  await writer.write('traces', traces([{ name: 'a' }]));
  await expect.poll(names).toEqual(['a']);

  process.kill(kafka.pid, 'SIGSTOP');
  try {
    await writer.append('traces', traces([{ name: 'b' }]));
    await expect.poll(() => writer.health().problem).toContain('ETIMEDOUT');
    await expect.poll(() => metric('agentcol_kafka_up')).toBe(0);
  } finally {
    process.kill(kafka.pid, 'SIGCONT');
  }
  await writer.write('traces', traces([{ name: 'c' }]));
  await expect.poll(async () => [...new Set(await names())]).toEqual(['a', 'b', 'c']);
});

test('a login that is never answered is given up', async () => {
  let ended = 0;
  const silent = createServer((socket) => socket.resume().on('close', () => ended++));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const auth = { sasl: { mechanism: 'plain', username: 'edge', password } };
  const { append } = await startWriter({ brokers: `127.0.0.1:${silent.address().port}`, auth });
  await append('traces', traces([{ name: 'a' }]));
  await expect.poll(() => ended).toBeGreaterThan(0);
});

test('a connection that is reset during the login is reported', async () => {
  const resetting = createServer((socket) => socket.once('data', () => socket.resetAndDestroy()));
  await once(resetting.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void resetting.close());
  const auth = { sasl: { mechanism: 'plain', username: 'edge', password } };
  const { append, health } = await startWriter({ brokers: `127.0.0.1:${resetting.address().port}`, auth });
  await append('traces', traces([{ name: 'a' }]));
  await expect.poll(() => health().problem).toContain('ECONNRESET');
});

test.each(['gzip', 'snappy', 'lz4'])('a large message arrives in %s', async (compression) => {
  const topic = await ownTopic();
  const { write } = await startWriter({ ...topic, producer: { compression } });
  const spans = Array.from({ length: 5000 }, () => ({ name: 'a', spanId: randomBytes(8).toString('hex') }));
  await write('traces', traces(spans));
  await expect.poll((await startReader(topic)).names).toHaveLength(spans.length);
});

test.each(['none', 'gzip', 'snappy', 'lz4'])(
  "of a Java producer's transactions (%s), the aborted ones are left out",
  async (compression) => {
    const topic = await ownTopic();
    // More than one block of snappy.
    const attributes = { text: 'word '.repeat(10_000) };
    const ends = ['abort', 'commit', 'abort', 'abort', 'commit'];
    const messages = ends.map((end, index) => [end, traces([{ name: `${end}${index}`, attributes }])]);
    await kafka.transact(topic.traces.topic, compression, messages);
    await expect.poll((await startReader(topic)).names).toEqual(['commit1', 'commit4']);
  },
);

test('offsets are committed only behind what the queue has released', async () => {
  const settings = { ...(await ownTopic()), group_id: randomUUID() };
  const { write } = await startWriter({ traces: settings.traces });
  await write('traces', traces([{ name: 'a' }]));

  const first = await startReader(settings);
  await expect.poll(first.names).toEqual(['a']);
  await first.receiver.close();

  const second = await startReader(settings);
  await expect.poll(second.names).toEqual(['a']);
  second.queue.consumer('reader').release(second.queue.head());
  await second.receiver.close();

  await write('traces', traces([{ name: 'b' }]));
  await expect.poll((await startReader(settings)).names).toEqual(['b']);
});

test('messages that expired unread are counted, and partitions that are added are read', async () => {
  const settings = { ...(await ownTopic()), group_id: randomUUID() };
  const { topic } = settings.traces;
  const producer = new Producer({ ...kafka.client, metadataMaxAge: 0, retries: 20, retryDelay: 100 });
  onTestFinished(() => producer.close());
  const send = (name, partition = 0) => producer.send({ messages: [{ topic, partition, value: traces([{ name }]) }] });
  await send('read');
  const first = await startReader(settings);
  await expect.poll(first.names).toEqual(['read']);
  first.queue.consumer('reader').release(first.queue.head());
  await first.receiver.close();

  for (const name of ['expired', 'expired', 'left']) await send(name);
  const partitions = [{ partitionIndex: 0, offset: 3n }];
  await kafka.connected((broker) => deleteRecordsV2.api.async(broker, [{ name: topic, partitions }], ADMIN_MS));
  const { names, metric } = await startReader(settings);
  await expect.poll(names).toEqual(['left']);
  expect(await metric('agentcol_kafka_skipped_messages_total', { reason: 'expired' })).toBe(2);

  const topics = [{ name: topic, count: PARTITIONS + 1, assignments: null }];
  await kafka.connected((broker) => createPartitionsV3.api.async(broker, topics, ADMIN_MS, false));
  const partitionCount = async () =>
    (await producer.metadata({ topics: [topic], forceUpdate: true })).topics.get(topic).partitionsCount;
  await expect.poll(partitionCount).toBe(PARTITIONS + 1);
  await send('new', PARTITIONS);
  await expect.poll(names).toEqual(['left', 'new']);
});

test('a message that is no OTLP costs only itself', async () => {
  const topic = await ownTopic();
  const producer = new Producer({ ...kafka.client, autocreateTopics: true, retries: 10, retryDelay: 100 });
  const [a, b] = ['a', 'b'].map((name) => traces([{ name }]));
  const brokenInside = Buffer.from([0x0a, 0x02, 0x12, 0x7f]);
  const values = [a, a.subarray(0, 20), Buffer.from('{"resourceSpans":[]}'), brokenInside, Buffer.alloc(0), b];
  await producer.send({ messages: values.map((value) => ({ topic: topic.traces.topic, partition: 0, value })) });
  await producer.close();
  const { names, metric } = await startReader(topic);
  await expect.poll(names).toEqual(['a', 'b']);
  expect(await metric('agentcol_kafka_skipped_messages_total', { reason: 'refused' })).toBe(3);
});

test('the OpenTelemetry Collector reads our topics', async () => {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const { write } = await startWriter({ producer: { compression: 'lz4' } });
  await write('traces', traces([{ name: 'a' }, { name: 'b', traceId: newTraceId() }]));
  await write('logs', logs([{ eventName: 'l' }]));
  await write('metrics', gauge);

  const { http } = await freeAddresses('http');
  const pipeline = { receivers: ['kafka', 'otlp'], exporters: ['otlp_http'] };
  const otelcol = await startOtelcol(
    {
      receivers: {
        kafka: { brokers: [kafka.broker], initial_offset: 'earliest' },
        otlp: { protocols: { http: { endpoint: http } } },
      },
      exporters: { otlp_http: { endpoint: backend.httpUrl } },
      service: { pipelines: { traces: pipeline, logs: pipeline, metrics: pipeline } },
    },
    `http://${http}`,
  );
  onTestFinished(otelcol.stop);
  await expect
    .poll(
      () =>
        new Set(
          [...backend.spans(), ...backend.logs(), ...backend.metrics()].map((each) => each.name ?? each.eventName),
        ),
    )
    .toEqual(new Set(['a', 'b', 'l', 'depth']));
});

test.each(['none', 'gzip', 'snappy', 'lz4'])(
  "we read the Collector's topics (%s), through the boundary",
  async (compression) => {
    const topics = { traces: await newTopic(), logs: await newTopic(), metrics: await newTopic() };
    const { names, records } = await startReader(topics);
    const { http } = await freeAddresses('http');
    const pipeline = { receivers: ['otlp'], exporters: ['kafka'] };
    const otelcol = await startOtelcol(
      {
        receivers: { otlp: { protocols: { http: { endpoint: http } } } },
        exporters: {
          kafka: { brokers: [kafka.broker], ...topics, partition_traces_by_id: true, producer: { compression } },
        },
        service: { pipelines: { traces: pipeline, logs: pipeline, metrics: pipeline } },
      },
      `http://${http}`,
    );
    onTestFinished(otelcol.stop);
    const spans = Array.from({ length: 20 }, () => chat('chat a', 'a private question '.repeat(100)));
    for (const [signal, body] of Object.entries({
      traces: traces(spans),
      logs: logs([{ eventName: 'l' }]),
      metrics: gauge,
    })) {
      await fetch(`http://${http}/v1/${signal}`, {
        method: 'POST',
        headers: { 'content-type': 'application/x-protobuf' },
        body,
      });
    }
    await expect
      .poll(async () => [(await names()).length, await names('logs'), await names('metrics')])
      .toEqual([20, ['l'], ['depth']]);
    expect(JSON.stringify(await records())).not.toContain('private question');
    for (const { key, partition } of await messagesOf(topics.traces.topic))
      expect(partitionOf(key, PARTITIONS)).toBe(partition);
  },
);
