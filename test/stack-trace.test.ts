import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sanitiseStackTrace, topFrameOf } from '../src/stack-trace.js';

const STACKS = [
  [
    'TypeError: for Ann\n    at JSON.parse (<anonymous>)\n    at async charge (file:///srv/v13/billing.js:10:5)',
    'charge (billing.js)',
  ],
  ['Error: for Ann\r\n    at C:\\app\\main.js:3:9\r\n    at run (C:\\app\\run.js:1:1)', 'main.js'],
  [
    'Traceback (most recent call last):\n  File "/app/main.py", line 3, in <module>\n    pay("Ann")\n  File "/app/my tools/pay.py", line 9, in charge\n    raise Declined(name)\nDeclined: Ann',
    'charge (pay.py)',
  ],
  [
    'java.io.IOException: Ann\n\tat java.base/java.io.File.open(File.java:12) ~[?:?]\n\tat a.B.c(B.java:1)',
    'java.io.File.open(File.java)',
  ],
  [
    'System.Exception: Ann\n   at Shop.Cart.Pay(String name) in C:\\my src\\Cart.cs:line 7',
    'Shop.Cart.Pay(String name) in Cart.cs',
  ],
  ["/app/cart.rb:7:in `pay': Ann (RuntimeError)\n\tfrom /app/main.rb:1:in `run'", "cart.rb:in `pay'"],
  ['goroutine 1 [running]:\nexample.com/shop/cart.Pay(0xc000012345)\n\t/app/cart.go:7 +0x1d', 'cart.Pay(...)'],
  ['Ann could not pay', undefined],
];

test.each(STACKS)('the top frame of %j is %s, with or without the messages', (stack, frame) => {
  expect(topFrameOf(stack)).toBe(frame);
  expect(topFrameOf(sanitiseStackTrace(stack))).toBe(frame);
});

test('no message changes the top frame', () => {
  const property = fc.property(fc.string(), fc.constantFrom(...STACKS), (message, [stack, frame]) => {
    expect(topFrameOf(`Error: ${message}\n${stack}\nError: ${message}`)).toBe(frame);
  });
  fc.assert(property, { seed: 1 });
});
