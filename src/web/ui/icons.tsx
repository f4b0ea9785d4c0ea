import type { VNode } from 'preact';

const CIRCLE = 'M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0';

const PATHS = {
  check: 'M5 12.5l4.5 4.5L19 7.5',
  cross: 'M6.5 6.5l11 11M17.5 6.5l-11 11',
  dash: 'M7 12h10',
  undo: 'M9 5L4 10l5 5M4 10h10.5a5 5 0 0 1 0 10H11',
  spinner: 'M12 4a8 8 0 1 1-8 8',
  clock: `${CIRCLE}M12 7.5V12l3 2`,
  alert: 'M12 4L2.5 20h19zM12 10.5v4M12 17.2v.1',
  inbox: 'M3 13l3-8h12l3 8v6H3zM3 13h5.5l1 2.5h5l1-2.5H21',
  gate: 'M4 20V9h5v11M2 20h9M9 12.5L21 6l-1.2-2.2L8 9',
  search: 'M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20.5 20.5',
  pulse: 'M2.5 12h4l3-7.5 5 15 3-7.5h4',
  lot: 'M4 4h16v16H4zM10 16.5v-9h3a2.5 2.5 0 0 1 0 5h-3',
  key: 'M3.5 15.5a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M11.2 12.3L20 3.5M16.5 7l3 3',
  flask: 'M9 3.5h6M10 3.5v6L4.5 20h15L14 9.5v-6M7.2 15h9.6',
  lock: 'M5.5 11h13v9h-13zM8.5 11V7.5a3.5 3.5 0 0 1 7 0V11',
  cash: 'M2.5 6.5h19v11h-19zM9.5 12a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0',
};

export type IconName = keyof typeof PATHS;

/** Decoration: the text beside it always says the same. */
export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
