import { unkeptAcknowledgements } from './acknowledgements.js';
import { wrongAnswers } from './answers.js';
import type { Evidence } from './evidence.js';
import { wrongMessages } from './messages.js';
import { doubleCharges, lostMoney } from './money.js';
import { stuckInSilence, unsettled } from './settling.js';
import { missoldSpots } from './spots.js';

export interface Violation {
  rule: string;
  detail: string;
}

const CHECKS = {
  'No double charge': doubleCharges,
  'No lost money': lostMoney,
  'No double booking': missoldSpots,
  'No lost or invented message': wrongMessages,
  'One wait, one answer': wrongAnswers,
  'Acknowledged means committed': unkeptAcknowledgements,
  'Nothing is stuck in silence': stuckInSilence,
  // Without this, a service could pass by flagging everything.
  'Everything settles': unsettled,
} satisfies Record<string, (evidence: Evidence) => Iterable<string>>;

export const RULES: string[] = Object.keys(CHECKS);

/** Judges the seven promises and the settling rules. It shares no logic with what it judges. */
export function check(evidence: Evidence): Violation[] {
  return Object.entries(CHECKS).flatMap(([rule, find]) =>
    [...find(evidence)].map((detail) => ({ rule, detail })),
  );
}
