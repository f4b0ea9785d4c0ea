import { isSupportedCountry, parsePhoneNumberFromString } from 'libphonenumber-js';
import { invalidField } from '../refusal.js';

/** A phone number as typed, in E.164. One without a country code needs the lot's country. */
export function tryPhone(typed: string, country: string | null): string | undefined {
  const defaultCountry = country !== null && isSupportedCountry(country) ? country : undefined;
  const international = typed
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .trim()
    .replace(/^\((\+|00)/, '$1')
    .replace(/^00/, '+');
  const phone = parsePhoneNumberFromString(international, { defaultCountry, extract: false });
  return phone?.isPossible() && !phone.ext ? phone.number : undefined;
}

export function readPhone(field: string, typed: string, country: string | null): string {
  const phone = tryPhone(typed, country);
  if (phone) return phone;
  throw invalidField(field, 'must be a whole phone number with its country code, such as +44 7700 900123');
}
