import { Refusal } from '../refusal.js';

export const ROLES = ['app', 'gate', 'support', 'manager', 'finance', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** Who may do what, in the API and the console alike. An admin may do everything. */
const GRANTS = {
  readLots: ['app', 'gate', 'support', 'manager', 'finance'],
  book: ['app', 'support', 'manager'],
  readReservation: ['app', 'gate', 'support', 'manager', 'finance'],
  searchReservations: ['support', 'manager', 'finance'],
  cancel: ['app', 'support', 'manager'],
  runGate: ['gate', 'manager'],
  openTicket: ['app', 'support', 'manager', 'finance'],
  readTicket: ['app', 'support', 'manager', 'finance'],
  listTickets: ['support', 'manager', 'finance'],
  decideTicket: ['manager', 'finance'],
  readGateway: ['app', 'gate', 'support', 'manager', 'finance'],
  readOperations: ['support', 'manager', 'finance'],
  actOnAttention: ['finance'],
  readBooks: ['finance'],
  administer: [],
} as const satisfies Record<string, readonly Role[]>;

export type Permission = keyof typeof GRANTS;

export function rolesWith(permission: Permission): Role[] {
  return [...GRANTS[permission], 'admin'];
}

export function may(role: Role, permission: Permission): boolean {
  return rolesWith(permission).includes(role);
}

export function demand(role: Role, permission: Permission): void {
  if (may(role, permission)) return;
  throw new Refusal('forbidden', `This needs a key with the role ${rolesWith(permission).join(' or ')}.`);
}
