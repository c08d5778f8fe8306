/** Bytes, and the little of MessagePack that an upload needs. */

import { range } from "./lists.js";

export type Bytes = number[];

/** Return a text as UTF-8. */
export const utf8 = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);

/** Return bytes in hexadecimal. */
export const toHex = (bytes: Iterable<number>): string =>
  [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** Return the bytes that a hexadecimal text stands for. */
export const fromHex = (hex: string): Bytes =>
  (hex.match(/../g) ?? []).map((pair) => Number.parseInt(pair, 16));

/** Return an integer in `width` bytes, the highest first. A negative one is in two's complement. */
export const bigEndian = (integer: number, width: number): Bytes =>
  range(width).map((at) => Math.floor(integer / 256 ** (width - 1 - at)) & 255);

/** Return the 32-bit FNV-1a hash of a text's code units, in hexadecimal. It shows up accidents. */
export function checksum(text: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x1000193);
  return (hash >>> 0).toString(16);
}

/** Pack an integer in its shortest form. */
export function packInteger(integer: number): Bytes {
  if (integer >= -32 && integer < 128) return [integer & 255];
  const size = range(4).findIndex((at) =>
    integer < 0 ? -integer <= 256 ** (2 ** at) / 2 : integer < 256 ** (2 ** at),
  );
  return [(integer < 0 ? 0xd0 : 0xcc) + size, ...bigEndian(integer, 2 ** size)];
}

/** Pack fewer than 65,536 bytes. */
export function packBytes(bytes: Bytes): Bytes {
  const head = bytes.length < 256 ? [0xc4, bytes.length] : [0xc5, ...bigEndian(bytes.length, 2)];
  return [...head, ...bytes];
}

/** Pack an array of fewer than 65,536 members that are packed already. */
export const packArray = (members: Bytes[]): Bytes => packCollection(0x90, 0xdc, members);

/** Pack a map. Each entry is a packed key and then its packed value. */
export const packMap = (entries: Bytes[]): Bytes => packCollection(0x80, 0xde, entries);

function packCollection(short: number, long: number, members: Bytes[]): Bytes {
  const count = members.length;
  return [count < 16 ? [short + count] : [long, ...bigEndian(count, 2)], ...members].flat();
}
