import express, {
  Router,
  type ErrorRequestHandler,
  type Request,
  type RequestHandler,
  type Response,
} from 'express';
import { renderToString } from 'preact-render-to-string';
import { Refusal } from '../../domain/refusal.js';
import type { Site } from '../site.js';
import { ErrorPage } from '../ui/error-page.js';
import { refuseOtherOrigins, securityHeaders } from './guards.js';
import { VisitContext, type Answer, type Fields, type Page, type Visit } from './visit.js';

const readSmallForm = formReader(64 * 1024);
const readLargeForm = formReader(1024 * 1024);

export function mountPages(site: Site, pages: Page[]): Router {
  const router = Router();
  const headers = securityHeaders();
  const sameOrigin = refuseOtherOrigins(site.store.settings.publicUrl);
  for (const page of pages) {
    router.get(page.path, headers, site.limitRate, serve(site, page, page.view));
    if (page.actions)
      router.post(
        page.path,
        headers,
        site.limitRate,
        sameOrigin,
        readForm(site, page),
        serve(site, page, (visit) => act(page, visit)),
      );
  }
  router.use(['/console', '/r'], headers, site.limitRate, () => {
    throw noSuchPage();
  });
  return router.use(answerWithErrorPage(site, headers));
}

function formReader(maxBytes: number): ReturnType<typeof express.urlencoded> {
  return express.urlencoded({ extended: false, limit: maxBytes, parameterLimit: 50 });
}

function readForm(site: Site, page: Page): RequestHandler {
  return async (request, response, next) => {
    const isLarge = await page.takesLargeForm?.(beginVisit(site, request, response));
    (isLarge ? readLargeForm : readSmallForm)(request, response, next);
  };
}

function serve(site: Site, page: Page, handle: Page['view']): RequestHandler {
  return async (request, response) => {
    const visit = beginVisit(site, request, response);
    if (!/^[\w.-]{0,100}$/.test(visit.id)) throw noSuchPage();
    send(visit, (await page.admit?.(visit)) ?? (await handle(visit)));
  };
}

async function act({ actions = {}, view }: Page, visit: Visit): Promise<Answer> {
  const action = Object.entries(actions).find(([intent]) => intent === visit.body.intent)?.[1];
  if (!action) throw new Refusal('invalid_request', 'This form is out of date. Reload the page.');
  try {
    return await action(visit);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    setStatus(visit, error);
    visit.refusal = error;
    return view(visit);
  }
}

function answerWithErrorPage(site: Site, headers: RequestHandler): ErrorRequestHandler {
  return (error: unknown, request, response, _next) => {
    const visit = (response.locals.visit as Visit | undefined) ?? beginVisit(site, request, response);
    visit.refusal = undefined;
    setStatus(visit, error);
    // A path that cannot be decoded fails before any route has set the headers.
    void headers(request, response, () =>
      send(visit, <ErrorPage error={error} status={response.statusCode} />),
    );
  };
}

function beginVisit(site: Site, request: Request, response: Response): Visit {
  const visit: Visit = {
    ...site,
    request,
    response,
    now: site.store.clock(),
    id: String(request.params.id ?? ''),
    query: textFields(request.query),
    body: textFields(request.body),
  };
  response.locals.visit = visit;
  return visit;
}

function textFields(given: unknown): Fields {
  return Object.fromEntries(
    Object.entries(given ?? {}).filter(
      (entry): entry is [string, string] => typeof entry[1] === 'string' && entry[1].trim() !== '',
    ),
  );
}

function setStatus({ response, report }: Visit, error: unknown): void {
  response.status(report(error, response.get('X-Request-Id')));
  const seconds = error instanceof Refusal ? error.details.retryAfterSeconds : undefined;
  if (typeof seconds === 'number') response.set('Retry-After', String(seconds));
}

function send(visit: Visit, answer: Answer): void {
  if (typeof answer === 'string') return visit.response.redirect(303, answer);
  const html = renderToString(<VisitContext.Provider value={visit}>{answer}</VisitContext.Provider>);
  visit.response.type('html').send(`<!doctype html>${html}`);
}

function noSuchPage(): Refusal {
  return new Refusal('not_found', 'There is no page at this address.');
}
