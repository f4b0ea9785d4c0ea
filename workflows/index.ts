export { cancelReservation } from './cancel-reservation.js';
export { collectByLink } from './collect-by-link.js';
export { refund } from './refund.js';
export { reserveAndPrepay } from './reserve-and-prepay.js';
export { ticketApproval } from './ticket-approval.js';
export { voidPayment } from './void-payment.js';
