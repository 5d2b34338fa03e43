import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

export interface Tab<Id> {
  id: Id;
  label: string;
  /** A count, or true for a dot. */
  badge?: number | boolean;
  problem?: boolean;
}

interface Props<Id> {
  label: string;
  tabs: Tab<Id>[];
  chosen: Signal<Id>;
  children: ComponentChildren;
}

export function Tabs<Id extends string>({ label, tabs, chosen, children }: Props<Id>) {
  const prefix = useId();
  function move(event: KeyboardEvent) {
    const at = tabs.findIndex(({ id }) => id === chosen.value);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    chosen.value = tabs.at(to)!.id;
    document.getElementById(prefix + chosen.value)?.focus();
  }
  return (
    <>
      <div class="tabs" role="tablist" aria-label={label} onKeyDown={move}>
        {tabs.map(({ id, label, badge, problem }) => (
          <button key={id} id={prefix + id} role="tab" aria-selected={id === chosen.value} tabIndex={id === chosen.value ? 0 : -1} onClick={() => (chosen.value = id)}>
            {label}
            {badge ? <span class={`${badge === true ? "dot" : "count"} ${problem ? "bad" : ""}`} aria-hidden="true">{badge}</span> : null}
          </button>
        ))}
      </div>
      <div class="tab-panel" role="tabpanel" aria-labelledby={prefix + chosen.value}>{children}</div>
    </>
  );
}
