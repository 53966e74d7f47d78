export type InTurn = <Result>(task: () => Promise<Result>) => Promise<Result>;

/** Gives a function that starts each task once the one before it has ended, however that ended. */
export function createInTurn(): InTurn {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    // Nothing is kept of a result, which may be large.
    last = result.then(ignore, ignore);
    return result;
  };
}

function ignore(): void {}
