import type { RequestHandler } from 'express';
import { Refusal } from '../../domain/refusal.js';

/** Refuses a request, before reading or storing any of it, while too many others are unanswered. */
export function shedAbove(maxInFlight: number): RequestHandler {
  let inFlight = 0;
  const leave = (): void => void inFlight--;
  return (_request, response, next) => {
    if (inFlight >= maxInFlight) throw new Refusal('overloaded', 'Holdfast is too busy. Repeat the request.');
    inFlight++;
    response.on('close', leave);
    next();
  };
}
