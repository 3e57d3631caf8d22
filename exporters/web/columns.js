// Reads what columns.h wrote.

export class ColumnReader {
  offset = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  number() {
    let byte = this.bytes[this.offset++];
    let value = byte & 127;
    for (let scale = 128; byte & 128; scale *= 128) {
      byte = this.bytes[this.offset++];
      value += (byte & 127) * scale;
    }
    return value;
  }

  /** @template {Int32Array | Uint32Array | Float64Array} Column @param {Column} column */
  fill(column) {
    for (let row = 0; row < column.length; row++) column[row] = this.number();
    return column;
  }

  /** Pairs of a value and how often it repeats. @param {number} count */
  runs(count) {
    const column = new Float64Array(count);
    for (let row = 0; row < count;) {
      const value = this.number();
      for (const end = row + (this.number() || count); row < end; row++) column[row] = value;
    }
    return column;
  }

  /** Zero is the next value not yet seen. @param {number} count */
  firstUses(count) {
    const column = new Int32Array(count);
    for (let row = 0, seen = 0; row < count; row++) column[row] = (this.number() || ++seen) - 1;
    return column;
  }

  /** All that is left, as text. */
  lines() {
    return new TextDecoder().decode(this.bytes.subarray(this.offset)).split('\n');
  }
}

/** @param {Element | null} holder Its text is gzip in base64. */
export async function inflate(holder) {
  const binary = atob(holder?.textContent ?? '');
  const packed = new Uint8Array(binary.length);
  for (let index = 0; index < packed.length; index++) packed[index] = binary.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new ColumnReader(new Uint8Array(await new Response(stream).arrayBuffer()));
}
