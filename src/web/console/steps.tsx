import type { VNode } from 'preact';
import type { Run } from '../../domain/runs.js';
import type { Execution, StepStatus } from '../../domain/waits/execution.js';
import { useVisit } from '../http/visit.js';
import { words } from '../ui/format.js';
import { Icon, type IconName } from '../ui/icons.js';
import { Countdown, type Tone } from '../ui/parts.js';

const LOOKS: Record<StepStatus, [Tone, IconName, string]> = {
  PENDING: ['plain', 'dash', 'Not yet'],
  RUNNING: ['info', 'spinner', 'Running'],
  SUSPENDED: ['info', 'clock', 'Waiting'],
  COMPLETED: ['good', 'check', 'Done'],
  FAILED: ['bad', 'cross', 'Failed'],
  COMPENSATED: ['warn', 'undo', 'Undone'],
  SKIPPED: ['plain', 'dash', 'Skipped'],
};

/** A workflow, drawn step by step. `notes` add a line to the steps that they name. */
export function Steps({
  execution,
  notes = {},
}: {
  execution: Execution;
  notes?: Record<string, string | false>;
}): VNode {
  return (
    <ol class="steps">
      {execution.steps.map(({ name, status }) => {
        const [tone, icon, label] = LOOKS[status];
        const wait = execution.waitingFor.find(({ step }) => step === name);
        return (
          <li class={tone}>
            <span class="disc">
              <Icon name={icon} />
            </span>
            <div>
              <p class="strong">{words(name)}</p>
              <p class="muted small">
                {label}
                {wait && (
                  <>
                    , <Countdown until={wait.deadline} /> left
                  </>
                )}
              </p>
              {notes[name] && <p class="muted small">{notes[name]}</p>}
            </div>
          </li>
        );
      })}
    </ol>
  );
}

export function RunLink({ run, label = 'Open in Temporal' }: { run: Run; label?: string }): VNode | null {
  const href = useVisit().linkToRun(run);
  return href ? (
    <a class="small" href={href} rel="noreferrer">
      {label}
    </a>
  ) : null;
}
