import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/cluster/**/*.test.ts'],
    fileParallelism: false,
    testTimeout: 600_000,
    // The first run fetches Kafka and builds the OpenTelemetry Collector.
    hookTimeout: 1_800_000,
    expect: { poll: { timeout: 120_000, interval: 200 } },
  },
});
