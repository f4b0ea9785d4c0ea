import { createHash, randomBytes, randomInt } from 'node:crypto';

// No 0/O or 1/I/L: codes are read aloud at a gate.
const CODE_ALPHABET = '23456789ABCDEFGHJKMNPQRSTUVWXYZ';
const CODE_LENGTH = 8;

export function newBookingCode(): string {
  return Array.from({ length: CODE_LENGTH }, () => CODE_ALPHABET[randomInt(CODE_ALPHABET.length)]).join('');
}

/** 192 unguessable bits, safe in a URL. */
export function newSecret(): string {
  return randomBytes(24).toString('base64url');
}

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** The same parts always give the same id, so two paths that notice one fact write one row. */
export function derivedId(prefix: string, ...parts: string[]): string {
  return `${prefix}_${sha256(JSON.stringify(parts)).slice(0, 24)}`;
}
