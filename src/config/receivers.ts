import { z } from 'zod';
import { endpoint, positiveByteSize, positiveDuration, serverTls } from './scalars.js';

/** `false` is short for `{ enabled: false }`. */
function protocol<Shape extends z.ZodRawShape>(description: string, defaultEndpoint: string, shape: Shape) {
  const settings = z.strictObject({
    enabled: z.boolean().default(true).describe('Whether to listen. `false` in place of the block means the same.'),
    endpoint: endpoint.prefault(defaultEndpoint).describe('Where to listen.'),
    tls: serverTls.optional(),
    read_timeout: positiveDuration.prefault('30s').describe('How long a sender may take to send one request.'),
    ...shape,
  });
  return z
    .preprocess((value) => (typeof value === 'boolean' ? { enabled: value } : value), settings)
    .prefault({})
    .describe(description);
}

const grpc = protocol('OTLP over gRPC.', '127.0.0.1:4317', {
  max_recv_msg_size_mib: z.int().min(1).max(256).default(64).describe('The largest request, after decompression.'),
});

const http = protocol('OTLP over HTTP, `POST /events`, `POST /feedback` and `GET /budget`.', '127.0.0.1:4318', {
  max_request_body_size: positiveByteSize
    .refine((bytes) => bytes <= 256 * 2 ** 20, 'write a size of at most 256MiB')
    .prefault('64MiB')
    .describe('The largest request, after decompression.'),
  cors: z
    .strictObject({
      allowed_origins: z
        .array(z.string().min(1))
        .default([])
        .describe('Web pages that may send, such as `https://*.example.com`. All others are refused.'),
      allowed_headers: z.array(z.string()).optional().describe('Has no effect: an allowed page may send any header.'),
      max_age: z.int().min(0).default(600).describe('Seconds for which a browser may remember the permission.'),
    })
    .prefault({}),
});

export const otlpReceiverSchema = z
  .strictObject({
    protocols: z.strictObject({ grpc, http }).prefault({}),
    max_in_flight: positiveByteSize
      .prefault('64MiB')
      .describe('The bytes of all requests that are not yet answered. From a quarter of it on, new ones wait.'),
  })
  .prefault({});

export type OtlpReceiverSettings = z.output<typeof otlpReceiverSchema>;
export type GrpcSettings = z.output<typeof grpc>;
export type HttpSettings = z.output<typeof http>;
