import { SYSTEM, transact, type Store } from '../src/domain/store.js';
import {
  applyTimeoutPolicy,
  classifyTicket,
  confirmToCustomer,
  grantRefund,
  notifyApprovers,
  remindApprovers,
  type Verdict,
} from '../src/domain/tickets/steps.js';
import type { WaitHandle } from '../src/domain/waits/waits.js';

export interface TicketActivities {
  classifyTicket: (id: string) => Promise<void>;
  notifyApprovers: (id: string) => Promise<WaitHandle>;
  remindApprovers: (id: string, waitId: string) => Promise<void>;
  applyTimeoutPolicy: (id: string, waitId: string) => Promise<Verdict | 'escalated'>;
  actOnDecision: (id: string, verdict: Verdict) => Promise<void>;
  confirmToCustomer: (id: string) => Promise<void>;
}

export function ticketActivities(store: Store): TicketActivities {
  return {
    classifyTicket: (id) => transact(store, SYSTEM, (change) => classifyTicket(change, id)),
    notifyApprovers: (id) => transact(store, SYSTEM, (change) => notifyApprovers(change, id)),
    remindApprovers: (id, waitId) => transact(store, SYSTEM, (change) => remindApprovers(change, id, waitId)),
    applyTimeoutPolicy: (id, waitId) =>
      transact(store, SYSTEM, (change) => applyTimeoutPolicy(change, id, waitId)),
    actOnDecision: async (id, verdict) => {
      if (verdict === 'approved') await transact(store, SYSTEM, (change) => grantRefund(change, id));
    },
    confirmToCustomer: (id) => transact(store, SYSTEM, (change) => confirmToCustomer(change, id)),
  };
}
