// V8 frees a buffer only when it collects garbage, and collects the whole heap after every few dozen megabytes of them.
// Freed at once, the memory costs no collection, and is used again while it is still in the processor's cache.

/** What is transferred to a closed port is dropped. Node 20 has no `ArrayBuffer.prototype.transfer` to do that. */
const nowhere = new MessageChannel().port1;
nowhere.close();

/**
 * Frees all of the allocation that `bytes` lies in, after which every view of it is empty. Only its sole owner may do
 * so, and never while a socket or a file is reading from it. Slices of Node's pool are left alone.
 */
export function free({ buffer }: Buffer): void {
  if (buffer.byteLength > Buffer.poolSize) nowhere.postMessage(undefined, [buffer as ArrayBuffer]);
}
