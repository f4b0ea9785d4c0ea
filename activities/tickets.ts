import { SYSTEM, transact } from '../src/domain/store.js';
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
import type { Dependencies } from './dependencies.js';
import { NotSettledYet, patiently } from './resilience/retrying.js';

export interface TicketActivities {
  classifyTicket: (id: string) => Promise<void>;
  notifyApprovers: (id: string) => Promise<WaitHandle>;
  remindApprovers: (id: string, waitId: string) => Promise<void>;
  applyTimeoutPolicy: (id: string, waitId: string) => Promise<Verdict | 'escalated'>;
  actOnDecision: (id: string, verdict: Verdict) => Promise<void>;
  confirmToCustomer: (id: string) => Promise<void>;
}

export function ticketActivities(dependencies: Dependencies): TicketActivities {
  const { store } = dependencies;
  return {
    classifyTicket: (id) => transact(store, SYSTEM, (change) => classifyTicket(change, id)),
    notifyApprovers: (id) => transact(store, SYSTEM, (change) => notifyApprovers(change, id)),
    remindApprovers: (id, waitId) => transact(store, SYSTEM, (change) => remindApprovers(change, id, waitId)),
    applyTimeoutPolicy: (id, waitId) =>
      transact(store, SYSTEM, (change) => applyTimeoutPolicy(change, id, waitId)),
    actOnDecision: (id, verdict) =>
      patiently(dependencies, async () => {
        if (verdict !== 'approved') return;
        const isGranted = await transact(store, SYSTEM, (change) => grantRefund(change, id));
        if (!isGranted) throw new NotSettledYet("The booking's payment has not ended");
      }),
    confirmToCustomer: (id) => transact(store, SYSTEM, (change) => confirmToCustomer(change, id)),
  };
}
