import { sql } from 'kysely';
import type { Caller } from '../access/keys.js';
import type { Database, Ticket } from '../db/schema.js';
import { answersTo } from '../waits/waits.js';
import { approvalBy, approvalWaitId, approverRoles, type ApproverRole } from './ticket.js';

type Person = Pick<Caller, 'id' | 'email'>;

export interface GivenDecision extends Person {
  decision: string;
  waitId: string | null;
}

/** Those who can still give the approvals that a ticket lacks, and have an address to be asked at. */
export async function approversToAsk(
  db: Database,
  ticket: Ticket,
): Promise<{ emails: string[]; rolesWithNobody: ApproverRole[] }> {
  const roles = await rolesYetToApprove(db, ticket);
  const barred = [await openerOf(db, ticket), ...(await decisionsOn(db, ticket))];
  const holders = await db
    .selectFrom('apiKeys')
    .select(['id', 'email', 'role'])
    .where('role', 'in', roles)
    .where('revokedAt', 'is', null)
    .where('email', 'is not', null)
    .$narrowType<{ email: string }>()
    .execute();
  const able = holders.filter((holder) => !barred.some((person) => isSamePerson(person, holder)));
  return {
    emails: [...new Set(able.map(({ email }) => email))],
    rolesWithNobody: roles.filter((role) => !able.some((holder) => holder.role === role)),
  };
}

/** A second key with someone's address is still that person. */
export function isSamePerson(one: Person, other: Person): boolean {
  return one.id === other.id || (one.email !== null && one.email === other.email);
}

export async function openerOf(db: Database, { callerId: id }: Ticket): Promise<Person> {
  const key = await db.selectFrom('apiKeys').select('email').where('id', '=', id).executeTakeFirst();
  return { id, email: key?.email ?? null };
}

/** Every answer given to a ticket, in either round. */
export function decisionsOn(db: Database, { id }: Ticket): Promise<GivenDecision[]> {
  return db
    .selectFrom('events')
    .innerJoin('apiKeys', (join) => join.on('apiKeys.id', '=', sql<string>`events.data->>'approverId'`))
    .select(['apiKeys.id', 'apiKeys.email', 'waitId', sql<string>`events.data->>'decision'`.as('decision')])
    .where('waitId', 'in', [approvalWaitId(id, 'approval'), approvalWaitId(id, 'escalation')])
    .execute();
}

export async function rolesYetToApprove(db: Database, ticket: Ticket): Promise<ApproverRole[]> {
  const answers = await answersTo(db, ticket.waitId);
  return approverRoles(ticket).filter((role) => !answers.some(({ name }) => name === approvalBy(role)));
}
