import { z } from 'zod';
import { pageOf } from '../endpoint.js';

export const Timeline = pageOf(
  z.object({ at: z.date(), type: z.string(), actor: z.string(), data: z.record(z.string(), z.unknown()) }),
).meta({ id: 'Timeline' });
