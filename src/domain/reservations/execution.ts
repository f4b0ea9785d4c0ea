import type { Reservation } from '../db/schema.js';
import { dueMinor } from '../payments/balance.js';
import { waitingFor, type Execution, type OpenWait, type StepStatus } from '../waits/execution.js';
import { isUndecided } from './reservation.js';

/** Reads the saga's progress off the reservation, so showing it costs the saga no write. */
export function executionOf(reservation: Reservation, wait: OpenWait | null): Execution {
  const confirm = confirmStatus(reservation);
  const steps: Execution['steps'] = [
    { name: 'hold', status: reservation.releasedAt ? 'COMPENSATED' : 'COMPLETED' },
    { name: 'charge', status: chargeStatus(reservation, wait) },
    { name: 'confirm', status: confirm },
    { name: 'notify', status: confirm === 'RUNNING' ? 'PENDING' : confirm },
    ...laterSteps(reservation, wait),
  ];
  return { status: overallStatus(reservation, wait), waitingFor: waitingFor(wait), steps };
}

function overallStatus(reservation: Reservation, wait: OpenWait | null): Execution['status'] {
  if (wait) return 'SUSPENDED';
  if (isUndecided(reservation)) return 'RUNNING';
  if (reservation.status !== 'CANCELLED')
    return dueMinor(reservation) > 0 && reservation.linkRequestedAt ? 'RUNNING' : 'COMPLETED';
  if (!reservation.releasedAt) return 'RUNNING';
  return reservation.bookedAt ? 'COMPLETED' : 'FAILED';
}

function chargeStatus(reservation: Reservation, wait: OpenWait | null): StepStatus {
  const isPaid = dueMinor(reservation) === 0;
  if (isUndecided(reservation)) return wait ? 'SUSPENDED' : isPaid ? 'COMPLETED' : 'RUNNING';
  if (reservation.paidMinor > 0 && isPaid) return reservation.chargeUndoneAt ? 'COMPENSATED' : 'COMPLETED';
  return reservation.bookedAt ? 'SKIPPED' : 'FAILED';
}

function confirmStatus(reservation: Reservation): StepStatus {
  if (reservation.bookedAt) return 'COMPLETED';
  if (reservation.status === 'CANCELLED') return 'SKIPPED';
  return dueMinor(reservation) === 0 ? 'RUNNING' : 'PENDING';
}

function laterSteps(reservation: Reservation, wait: OpenWait | null): Execution['steps'] {
  const { status, chargeUndoneAt, releasedAt, linkRequestedAt } = reservation;
  if (status === 'CANCELLED') {
    return [
      { name: 'undoCharge', status: chargeUndoneAt ? 'COMPLETED' : releasedAt ? 'SKIPPED' : 'RUNNING' },
      { name: 'releaseSpot', status: releasedAt ? 'COMPLETED' : chargeUndoneAt ? 'RUNNING' : 'PENDING' },
    ];
  }
  return linkRequestedAt && status === 'PAY_AT_GATE'
    ? [{ name: 'collect', status: wait ? 'SUSPENDED' : 'RUNNING' }]
    : [];
}
