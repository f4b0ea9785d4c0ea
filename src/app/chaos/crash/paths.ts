import { PRICE_MINOR, type Approver, type Callers } from '../callers.js';

/** Gets a booking ready, undisturbed, and returns the one request that sets the path going. */
export type Path = (plate: string) => Promise<() => Promise<unknown>>;

export function crashPaths(callers: Callers, manager: Approver): Record<string, Path> {
  const waitingFor = async (payment: 'checkout' | 'external', plate: string): Promise<string> =>
    (await callers.untilAtRest(await callers.book({ payment, plate }))).id;

  return {
    'reserve and pay by card': (plate) => Promise.resolve(() => callers.book({ plate })),
    'reserve and be declined': (plate) => Promise.resolve(() => callers.book({ plate, payment: 'declined' })),
    async 'pay by transfer'(plate) {
      const id = await waitingFor('external', plate);
      return () => callers.postPayment(id);
    },
    async 'cancel before paying'(plate) {
      const id = await waitingFor('checkout', plate);
      return () => callers.cancel(id);
    },
    async 'cancel and refund'(plate) {
      const { id } = await callers.bookPaid({ plate });
      return () => callers.cancel(id);
    },
    async 'open a ticket'(plate) {
      const { id } = await callers.bookPaid({ plate });
      return () => callers.openTicket(id, PRICE_MINOR);
    },
    async 'approve and refund'(plate) {
      const { id } = await callers.openTicket((await callers.bookPaid({ plate })).id, PRICE_MINOR);
      return () => callers.decide(id, manager, 'approved');
    },
  };
}
