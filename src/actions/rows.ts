export type Name = string | number;
export type StoredRows = [names: Name[], numbers: number[]];

/** A price that was added and taken back can leave a crumb. */
const isZero = (value: number): boolean => Math.abs(value) < 1e-11;

/** Named rows of numbers, all of one width. They lie in one flat list, which is also how they are stored. */
export class Rows {
  private readonly names: Name[] = [];
  private readonly numbers: number[] = [];
  private readonly starts = new Map<Name, number>();

  constructor(private readonly width: number) {}

  /** Where the row begins, if there is one. */
  find(name: Name): number | undefined {
    return this.starts.get(name);
  }

  /** Where the row begins. It is made if need be. */
  open(name: Name): number {
    const { numbers } = this;
    const known = this.starts.get(name);
    if (known !== undefined) return known;
    this.names.push(name);
    this.starts.set(name, numbers.length);
    for (let column = 0; column < this.width; column++) numbers.push(0);
    return numbers.length - this.width;
  }

  /** `at` is where a row begins plus a column. */
  add(at: number, value: number): void {
    (this.numbers[at] as number) += value;
  }

  /** Adds the row at `from` of other rows as wide to the one at `start`. */
  addRow(start: number, numbers: readonly number[], from: number): void {
    for (let column = 0; column < this.width; column++) this.add(start + column, numbers[from + column] as number);
  }

  addAll(other: Rows): this {
    for (const [name, from] of other.starts) this.addRow(this.open(name), other.numbers, from);
    return this;
  }

  /** Zeros where there is no such row. */
  row(name: Name): number[] {
    const start = this.starts.get(name);
    return start === undefined ? new Array(this.width).fill(0) : this.numbers.slice(start, start + this.width);
  }

  /** Those that are not all zeros, in the order of their names. */
  entries(): [Name, number[]][] {
    const names = this.names.filter((_, index) => !this.isEmptyAt(index));
    return names.sort((left, right) => (left < right ? -1 : 1)).map((name) => [name, this.row(name)]);
  }

  total(): number[] {
    const sums = new Array<number>(this.width).fill(0);
    for (let at = 0; at < this.numbers.length; at++) (sums[at % this.width] as number) += this.numbers[at] as number;
    return sums;
  }

  isEmpty(): boolean {
    return this.numbers.every(isZero);
  }

  /** Without the rows that are all zeros. */
  toStored(): StoredRows {
    if (!this.names.some((_, index) => this.isEmptyAt(index))) return [this.names, this.numbers];
    const entries = this.entries();
    return [entries.map(([name]) => name), entries.flatMap(([, row]) => row)];
  }

  private isEmptyAt(index: number): boolean {
    for (let at = index * this.width; at < (index + 1) * this.width; at++) {
      if (!isZero(this.numbers[at] as number)) return false;
    }
    return true;
  }
}
