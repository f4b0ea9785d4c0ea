import type { ComponentChildren, VNode } from 'preact';
import { may, type Permission } from '../../domain/access/roles.js';
import type { Refusal } from '../../domain/refusal.js';
import { ICON, SCRIPT, STYLESHEET } from '../http/assets.js';
import { useVisit } from '../http/visit.js';
import { words } from './format.js';
import { fieldErrors, Form } from './forms.js';
import { Icon, type IconName } from './icons.js';
import { Notice, type Parent } from './parts.js';

interface LayoutProps extends Parent {
  title: string;
}

/** The frame of the driver's pages and of the sign-in. */
export function PublicLayout({ title, isWide, children }: LayoutProps & { isWide?: boolean }): VNode {
  const { sandbox } = useVisit();
  return (
    <Document title={title} class={isWide ? 'public wide' : 'public'}>
      <header class="spread">
        <Brand href="/" />
        {sandbox && <span class="badge warn">Sandbox: no real money</span>}
      </header>
      <main id="main" class="stack">
        <Refused />
        {children}
      </main>
      <footer class="spread muted small">
        <p>
          <Icon name="lock" /> We never see your card details.
        </p>
        <a href="/console">Staff</a>
      </footer>
    </Document>
  );
}

interface Section {
  path: string;
  label: string;
  icon: IconName;
  permission: Permission;
  needsSandbox?: boolean;
}

const SECTIONS: Section[] = [
  { path: '/console/tickets', label: 'Inbox', icon: 'inbox', permission: 'listTickets' },
  { path: '/console/gate', label: 'Gate', icon: 'gate', permission: 'runGate' },
  { path: '/console/attention', label: 'Attention', icon: 'alert', permission: 'readOperations' },
  { path: '/console/reservations', label: 'Reservations', icon: 'search', permission: 'searchReservations' },
  { path: '/console/health', label: 'Health', icon: 'pulse', permission: 'readOperations' },
  { path: '/console/lots', label: 'Lots', icon: 'lot', permission: 'administer' },
  { path: '/console/keys', label: 'Keys', icon: 'key', permission: 'administer' },
  { path: '/console/sandbox', label: 'Sandbox', icon: 'flask', permission: 'administer', needsSandbox: true },
];

interface ConsoleProps extends LayoutProps {
  lead?: ComponentChildren;
  aside?: ComponentChildren;
  /** What to say after each action, by the `done` in the query. Nothing else from the URL is ever shown. */
  done?: Record<string, string>;
}

export function ConsoleLayout({ title, lead, aside, done = {}, children }: ConsoleProps): VNode {
  const { staff, sandbox, request, query, refusal } = useVisit();
  const sections = SECTIONS.filter(
    ({ permission, needsSandbox }) => staff && may(staff.role, permission) && (sandbox || !needsSandbox),
  );
  const news = !refusal && Object.entries(done).find(([name]) => name === query.done)?.[1];
  return (
    <Document title={title} class="console">
      <header>
        <Brand href="/console" />
        <nav aria-label="Console">
          {sections.map(({ path, label, icon }) => (
            <a href={path} aria-current={request.path.startsWith(path) ? 'page' : undefined}>
              <Icon name={icon} /> {label}
            </a>
          ))}
        </nav>
        <Form intent="signOut" action="/console/sign-out" class="account">
          <p>
            <span class="strong">{staff?.name}</span> <span class="muted">{words(staff?.role ?? '')}</span>
          </p>
          <button class="small">Sign out</button>
        </Form>
      </header>
      <main id="main" class="stack">
        <div class="spread page-head">
          <div>
            <h1>{title}</h1>
            {lead && <p class="muted">{lead}</p>}
          </div>
          {aside}
        </div>
        <Refused />
        {news && (
          <Notice tone="good" role="status">
            {news}
          </Notice>
        )}
        {children}
      </main>
    </Document>
  );
}

function Document({ title, class: style, children }: LayoutProps & { class: string }): VNode {
  const { now } = useVisit();
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${title} · Holdfast`}</title>
        <link rel="icon" href={ICON.url} />
        <link rel="stylesheet" href={STYLESHEET.url} />
        <script type="module" src={SCRIPT.url} />
      </head>
      <body class={style} data-now={now.getTime()}>
        <a class="skip button" href="#main">
          Skip to content
        </a>
        {children}
        <p id="announcer" class="unseen" role="status" />
        <p id="offline" class="toast" role="status" />
      </body>
    </html>
  );
}

function Brand({ href }: { href: string }): VNode {
  return (
    <a class="brand" href={href}>
      <img src={ICON.url} alt="" width={28} height={28} /> Holdfast
    </a>
  );
}

function explain(refusal: Refusal): string {
  if (fieldErrors(refusal).length > 0) return 'That did not go through. Check the marked fields.';
  return refusal.code === 'overloaded' ? 'We are very busy. Try again in a moment.' : refusal.message;
}

function Refused(): VNode | null {
  const { refusal } = useVisit();
  if (!refusal) return null;
  return (
    <Notice tone="bad" role="alert">
      {explain(refusal)}
    </Notice>
  );
}
