import { Router } from 'express';
import { attentionPage } from './console/attention.js';
import { gatePage } from './console/gate.js';
import { healthPage } from './console/health.js';
import { homePage, inboxPage } from './console/inbox.js';
import { keysPage } from './console/keys.js';
import { lotPage, lotsPage, newLotPage } from './console/lots.js';
import { reservationPage } from './console/reservation.js';
import { sandboxPage } from './console/sandbox.js';
import { searchPage } from './console/search.js';
import { signInPage, signOutPage } from './console/sign-in.js';
import { ticketPage } from './console/ticket.js';
import { bookingPage } from './driver/booking.js';
import { cancelPage } from './driver/cancel.js';
import { passPage } from './driver/pass.js';
import { refundPage } from './driver/refund.js';
import { assetRoutes } from './http/assets.js';
import { mountPages } from './http/mount.js';
import { forStaff } from './http/staff.js';
import type { Site } from './site.js';

/** Every page. Each has one URL: a GET shows it, and its forms post back to it. */
export function webRoutes(site: Site): Router {
  const staffPages = [
    homePage,
    inboxPage,
    ticketPage,
    gatePage,
    attentionPage,
    searchPage,
    reservationPage,
    healthPage,
    lotsPage,
    newLotPage,
    lotPage,
    keysPage,
    signOutPage,
    ...(site.sandbox ? [sandboxPage(site.sandbox)] : []),
  ];
  const pages = [bookingPage, passPage, cancelPage, refundPage, signInPage, ...staffPages.map(forStaff)];
  return Router().use(assetRoutes(), mountPages(site, pages));
}
