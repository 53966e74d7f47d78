import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These need outside programs or minutes, and have commands of their own.
    exclude: ['test/interop/**', 'test/faults/**', 'test/cluster/**'],
    // The tests mostly wait, so they need no core to be left free.
    maxWorkers: '100%',
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
