// Every page works without this script. It adds countdowns, live updates and busy buttons.

const TYPING_PAUSE_MS = 250;
const FETCH_TIMEOUT_MS = 15_000;

// The phone's clock may be wrong, so deadlines are measured on the server's.
const clockOffsetMs = Number(document.body.dataset.now) - Date.now();
/** Each swappable part as the server last sent it. */
const shown = new Map(
  [...document.querySelectorAll('[data-live]')].map((part) => [part.id, fingerprint(part)]),
);

fillKeyFromFragment();
markBusyForms();
refreshOnInput();
setInterval(tickCountdowns, 250);
document.querySelector('[aria-invalid]')?.focus();

void keepLive();

/** `holdfast dev` prints a link with the key in its fragment, which no server or log ever sees. */
function fillKeyFromFragment() {
  const field = document.querySelector('input[name=key]');
  const key = new URLSearchParams(location.hash.slice(1)).get('key');
  if (!field || !key) return;
  field.value = key;
  history.replaceState(null, '', location.pathname + location.search);
}

/** A disabled button would leave its value out of the form, so a busy one stays enabled and is ignored. */
function markBusyForms() {
  document.addEventListener('submit', (event) => {
    if (event.target.getAttribute('method') !== 'post') return;
    if (event.target.querySelector('.busy')) return event.preventDefault();
    const button = event.submitter;
    button?.classList.add('busy');
    setTimeout(() => button?.classList.remove('busy'), FETCH_TIMEOUT_MS);
  });
  addEventListener('pageshow', () => document.querySelector('.busy')?.classList.remove('busy'));
}

function tickCountdowns() {
  for (const time of document.querySelectorAll('[data-countdown]')) {
    const seconds = Math.max(0, Math.floor((Date.parse(time.dateTime) - Date.now() - clockOffsetMs) / 1000));
    time.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
  }
}

/** Fields inside `data-refreshes` become the query of this page, and the parts that it names are swapped. */
function refreshOnInput() {
  const fields = document.querySelector('[data-refreshes]');
  let latest = 0;
  fields?.addEventListener('input', async () => {
    const [turn, ids] = [++latest, fields.dataset.refreshes.split(' ')];
    for (const id of ids) document.getElementById(id).ariaBusy = 'true';
    await pause(TYPING_PAUSE_MS);
    while (turn === latest) {
      const query = new URLSearchParams(
        [...fields.querySelectorAll('[name]')].map(({ name, value }) => [name, value]),
      );
      const page = await fetchPage(`${location.pathname}?${query}`);
      if (page && turn === latest)
        return ids
          .map((id) => page.getElementById(id))
          .filter(Boolean)
          .forEach(swap);
      await pause(10 * TYPING_PAUSE_MS);
    }
  });
}

async function keepLive() {
  for (;;) {
    const parts = [...document.querySelectorAll('[data-live]')];
    if (parts.length === 0) return;
    await pause(Math.min(...parts.map((part) => Number(part.dataset.live))));
    const page = document.hidden ? undefined : await fetchPage(location.href);
    if (!page) continue;
    document.title = page.title;
    for (const { id } of parts) {
      const fresh = page.getElementById(id);
      if (fresh && fingerprint(fresh) !== shown.get(id)) swap(fresh);
    }
  }
}

/** Returns nothing if the page cannot be had just now, and says so. */
async function fetchPage(url) {
  const notice = document.getElementById('offline');
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    // The session has ended.
    if (response.redirected) return location.assign(response.url);
    if (!response.ok) throw new Error(`The server answered ${response.status}`);
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    notice.textContent = '';
    return page;
  } catch {
    notice.textContent ||= 'Cannot update this page just now. Still trying…';
    return undefined;
  }
}

/** Keeps the keyboard's place, and tells a screen reader if the part's main news has changed. */
function swap(fresh) {
  const stale = document.getElementById(fresh.id);
  const focused = stale.contains(document.activeElement) ? document.activeElement.outerHTML : undefined;
  const [oldNews, news] = [stale, fresh].map((part) => part.querySelector('[data-announce]')?.textContent);
  shown.set(fresh.id, fingerprint(fresh));
  stale.replaceWith(fresh);
  [...fresh.querySelectorAll('a, button')]
    .find(({ outerHTML }) => outerHTML === focused)
    ?.focus({ preventScroll: true });
  if (news && news !== oldNews) document.getElementById('announcer').textContent = news;
}

/** A countdown that has merely ticked is no change. */
function fingerprint(part) {
  const copy = part.cloneNode(true);
  for (const time of copy.querySelectorAll('[data-countdown]')) time.textContent = '';
  return copy.outerHTML;
}

function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
