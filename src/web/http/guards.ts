import type { RequestHandler } from 'express';
import helmet from 'helmet';
import { Refusal } from '../../domain/refusal.js';

const SELF = ["'self'"];
const NONE = ["'none'"];

export function securityHeaders(): RequestHandler {
  return helmet({
    contentSecurityPolicy: {
      useDefaults: false,
      directives: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        imgSrc: SELF,
        connectSrc: SELF,
        formAction: SELF,
        baseUri: NONE,
        frameAncestors: NONE,
      },
    },
    // No path leaves in a Referer, as it may be a private link. "no-referrer" would blank the Origin of our own forms.
    referrerPolicy: { policy: 'strict-origin' },
    // The operator's other hosts are not ours to decide for.
    strictTransportSecurity: { includeSubDomains: false },
    xFrameOptions: { action: 'deny' },
  });
}

/** Refuses a form that a browser sent from another origin. A client that sends neither header is no browser. */
export function refuseOtherOrigins(publicUrl: string): RequestHandler {
  const publicOrigin = new URL(publicUrl).origin;
  return (request, _response, next) => {
    const [site, origin] = [request.get('Sec-Fetch-Site'), request.get('Origin')];
    const ours = [undefined, publicOrigin, `${request.protocol}://${request.host}`];
    if (site ? site === 'same-origin' : ours.includes(origin)) return next();
    throw new Refusal('forbidden', 'This form was sent from another site, so nothing was done.');
  };
}
