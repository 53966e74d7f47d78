// A real Kafka in KRaft mode, from Maven Central's jars on the machine's Java.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Admin, Connection } from '@platformatic/kafka';
import { cachedProgram, runTool } from '../interop/programs/cache.js';
import { freeAddresses } from '../interop/programs/server.js';

const KAFKA_VERSION = '4.1.1';
const JAVA_REMEDY = 'Kafka needs Java 17 or later.';
const JAVA_OPTIONS = ['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];
const SCRAM_MODULE = 'org.apache.kafka.common.security.scram.ScramLoginModule required;';
export const PARTITIONS = 6;
export const SASL_MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'];

const JAVA_PRODUCER = `import java.util.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;
class Produce {
  public static void main(String[] args) {
    var bytes = new ByteArraySerializer();
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "transactional.id", args[1], "compression.type", args[2]);
    try (var producer = new KafkaProducer<>(settings, bytes, bytes)) {
      producer.initTransactions();
      for (int at = 3; at < args.length; at += 2) {
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(args[1], 0, null, Base64.getDecoder().decode(args[at + 1])));
        producer.flush();
        if (args[at].equals("abort")) producer.abortTransaction();
        else producer.commitTransaction();
      }
    }
  }
}`;

const dependency = (group: string, artifact: string, version: string) =>
  `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`;

export function kafkaJars() {
  return cachedProgram(`kafka-${KAFKA_VERSION}`, async (directory) => {
    const pom = `<project><modelVersion>4.0.0</modelVersion>
      <groupId>agentcol</groupId><artifactId>kafka</artifactId><version>1</version><dependencies>
      ${dependency('org.apache.kafka', 'kafka_2.13', KAFKA_VERSION)}
      ${dependency('org.slf4j', 'slf4j-simple', '1.7.36')}
      </dependencies></project>`;
    await writeFile(join(directory, 'pom.xml'), pom);
    const args = ['--quiet', '--batch-mode', 'dependency:copy-dependencies', '-DoutputDirectory=jars'];
    await runTool('mvn', args, directory, 'Install Maven, which fetches Kafka.');
    return join(directory, 'jars');
  });
}

export interface KafkaOptions {
  /** Adds a listener that needs TLS and a SASL login. The key is PKCS#8. */
  secure?: { keyPem: string; certPem: string; username: string; password: string };
}

export async function startKafka({ secure }: KafkaOptions = {}) {
  const java = [...JAVA_OPTIONS, '-cp', join(await kafkaJars(), '*')];
  const directory = await mkdtemp(join(tmpdir(), 'agentcol-kafka-'));
  const addresses = await freeAddresses('broker', 'secure', 'controller');
  const listeners = `PLAINTEXT://${addresses.broker}${secure ? `,SASL_SSL://${addresses.secure}` : ''}`;
  const properties = {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@${addresses.controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `${listeners},CONTROLLER://${addresses.controller}`,
    'advertised.listeners': listeners,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT',
    'log.dirs': join(directory, 'data'),
    'num.partitions': PARTITIONS,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
    'transaction.state.log.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'log.cleaner.enable': false,
    ...(secure && {
      'sasl.enabled.mechanisms': SASL_MECHANISMS.join(),
      'listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config': SCRAM_MODULE,
      'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': SCRAM_MODULE,
      'listener.name.sasl_ssl.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required user_${secure.username}="${secure.password}";`,
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.key': secure.keyPem.replaceAll('\n', '\\n'),
      'ssl.keystore.certificate.chain': secure.certPem.replaceAll('\n', '\\n'),
    }),
  };
  const lines = Object.entries(properties).map(([key, value]) => `${key}=${value}\n`);
  await writeFile(join(directory, 'server.properties'), lines.join(''));
  const format = ['format', '--cluster-id', 'YWdlbnRjb2wtY2x1c3Rlcg', '--config', 'server.properties'];
  for (const mechanism of secure ? SASL_MECHANISMS.slice(1) : [])
    format.push('--add-scram', `${mechanism}=[name=${secure.username},password=${secure.password}]`);
  await runTool('java', [...java, 'kafka.tools.StorageTool', ...format], directory, JAVA_REMEDY);

  let stop = async (_signal: NodeJS.Signals) => {};

  async function start() {
    const child = spawn('java', [...java, 'kafka.Kafka', 'server.properties'], { cwd: directory });
    const closed = once(child, 'close');
    const kill = () => child.kill('SIGKILL');
    process.once('exit', kill);
    stop = async (signal) => {
      child.kill(signal);
      await closed;
      process.off('exit', kill);
    };
    let output = '';
    await new Promise((resolve, reject) => {
      closed.then(() => reject(new Error(`Kafka did not start:\n${output}`)));
      child.stdout.resume();
      child.stderr.on('data', (chunk) => {
        output = output.slice(-10_000) + chunk;
        if (output.includes('Kafka Server started')) resolve(undefined);
      });
    });
    kafka.pid = child.pid;
  }

  const client = { clientId: 'test', bootstrapBrokers: [addresses.broker] };
  const kafka = {
    pid: 0,
    broker: addresses.broker,
    secureBroker: addresses.secure,
    /** The options of a client of the test's own. */
    client,
    async admin<Result>(use: (admin: Admin) => Promise<Result>) {
      const admin = new Admin(client);
      return use(admin).finally(() => admin.close());
    },
    /** For the requests that `Admin` lacks. */
    async connected<Result>(use: (connection: Connection) => Promise<Result>) {
      const connection = new Connection(client.clientId);
      const [host, port] = addresses.broker.split(':');
      await connection.connect(host, Number(port));
      return use(connection).finally(() => connection.close());
    },
    /** With Kafka's own producer, each message in a transaction of its own. */
    async transact(topic: string, compression: string, messages: ['commit' | 'abort', Buffer][]) {
      await writeFile(join(directory, 'Produce.java'), JAVA_PRODUCER);
      const args = messages.flatMap(([end, value]) => [end, value.toString('base64')]);
      const program = [...java, 'Produce.java', addresses.broker, topic, compression];
      await runTool('java', [...program, ...args], directory, JAVA_REMEDY);
    },
    /** With the data and the addresses that it had. */
    async restart() {
      await stop('SIGTERM');
      await start();
    },
    async close() {
      await stop('SIGKILL');
      await rm(directory, { recursive: true, force: true });
    },
  };
  await start();
  return kafka;
}
