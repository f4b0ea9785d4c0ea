import type { VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';
import type { Reply } from '../http.js';

interface Offer {
  title: string;
  amount: number;
  currency: string;
  description?: string;
  backUrl?: string;
  problem?: string;
}

export function paymentPage({ title, amount, currency, description, backUrl, problem }: Offer): Reply {
  const price = formatAmount(amount, currency);
  const offer = (
    <>
      <p class="amount">{price}</p>
      {description && <p>{description}</p>}
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
      <form method="post">
        <button name="outcome" value="pay" class="primary">
          Pay {price}
        </button>
        <button name="outcome" value="decline">
          Decline
        </button>
      </form>
    </>
  );
  return page(200, title, backUrl, offer);
}

export function noticePage(status: number, title: string, backUrl?: string): Reply {
  return page(status, title, backUrl);
}

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { margin: 0; min-height: 100vh; display: grid; place-items: center;
  background: light-dark(#f3f4f8, #12141a); color: light-dark(#1b1e28, #eceef4) }
main { box-sizing: border-box; width: min(26rem, 100vw - 2rem); padding: 2rem; border-radius: 1rem;
  background: light-dark(#fff, #1e212b); box-shadow: 0 8px 32px #0002; overflow-wrap: anywhere }
h1 { margin: 1.25rem 0 0; font-size: 1.125rem }
p { margin: 0 0 .5rem }
.badge { display: inline-block; margin: 0; padding: .125rem .75rem; border-radius: 1rem; font-size: .8125rem;
  background: #ffe9b3; color: #5c3d00 }
.amount { font-size: 2.5rem; font-weight: 700 }
.problem { padding: .75rem; border-radius: .5rem; background: #fde4e4; color: #8c1414 }
form { display: grid; gap: .75rem; margin-top: 1.5rem }
button { padding: .75rem; border: 1px solid #858ba0; border-radius: .5rem; font: inherit; font-weight: 600;
  background: none; color: inherit; cursor: pointer }
.primary { border-color: #4b44d6; background: #4b44d6; color: #fff }
a { display: inline-block; margin-top: 1.25rem; color: inherit }
`;

const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'",
  'cache-control': 'no-store',
};

function page(status: number, title: string, backUrl: string | undefined, content?: VNode): Reply {
  const html = renderToString(
    <html lang="en">
      <head>
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${title} · Sandbox`}</title>
        <style dangerouslySetInnerHTML={{ __html: STYLE }} />
      </head>
      <body>
        <main>
          <p class="badge">Sandbox: no real money moves</p>
          <h1>{title}</h1>
          {content}
          {backUrl && <a href={backUrl}>Back</a>}
        </main>
      </body>
    </html>,
  );
  return { status, headers: HEADERS, body: `<!doctype html>${html}` };
}

const ZERO_DECIMAL = new Set('bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf'.split(' '));
const THREE_DECIMAL = new Set('bhd jod kwd omr tnd'.split(' '));

// Stripe's units are its own: they differ from ISO 4217's for a few currencies.
function formatAmount(amount: number, currency: string): string {
  const digits = ZERO_DECIMAL.has(currency) ? 0 : THREE_DECIMAL.has(currency) ? 3 : 2;
  const format = new Intl.NumberFormat('en', { style: 'currency', currency, minimumFractionDigits: digits });
  return format.format(amount / 10 ** digits);
}
