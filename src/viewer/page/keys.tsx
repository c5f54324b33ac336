// A key acts on the element that names it in `data-key`, so a shortcut exists exactly when its control does.
import type { JSX } from 'preact';

const HELP = [
  ['1 2 3', 'Overview, episodes, comparison'],
  ['j k', 'Next and previous row, or episode'],
  ['Enter', 'Open the row'],
  ['] [', 'Next and previous page'],
  ['/', 'Search'],
  ['u', 'Up, to the list'],
  ['t', 'Light or dark'],
  ['?', 'This list'],
] as const;

function moveAmongRows(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>('[data-row]')];
  const current = rows.indexOf(document.activeElement as HTMLElement);
  rows[current === -1 ? 0 : current + step]?.focus();
}

export function onKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches('input, select')) {
    if (event.key === 'Escape') target.blur();
    if (event.key === 'Enter' && target.matches('input')) moveAmongRows(0);
    return;
  }
  const controls = [...document.querySelectorAll<HTMLElement>('[data-key]')];
  const control = controls.find(({ dataset }) => dataset.key === event.key);
  if (control?.matches('input')) control.focus();
  else if (control) control.click();
  else if (event.key === 'j' || event.key === 'k') moveAmongRows(event.key === 'j' ? 1 : -1);
  else return;
  event.preventDefault();
}

export function KeyHelp(): JSX.Element {
  return (
    <>
      <button type="button" class="quiet wide-only" data-key="?" popovertarget="keys">
        Keys
      </button>
      <div id="keys" popover="auto" class="card">
        <h2>Keys</h2>
        <dl class="facts">
          {HELP.map(([keys, meaning]) => (
            <div key={keys}>
              <dt>
                {keys.split(' ').map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
      </div>
    </>
  );
}
