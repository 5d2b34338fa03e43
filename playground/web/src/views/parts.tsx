// Small pieces that several views share.
import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { dialog } from "../state/navigation";
import { Icon } from "./Icon";

export const Empty = ({ title, busy, children }: { title: string; busy?: boolean; children?: ComponentChildren }) => (
  <div class="empty">
    {busy && <span class="spinner" />}
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

export function CopyButton({ text, primary }: { text: string; primary?: boolean }) {
  const label = useSignal("Copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      label.value = "Copied";
    } catch {
      label.value = "Copy it by hand";
    }
    setTimeout(() => (label.value = "Copy"), 2000);
  }
  return <button class={`button ${primary ? "primary" : "small"}`} aria-live="polite" onClick={() => void copy()}>{label}</button>;
}

export const Code = ({ title, text, terminal, children }: { title: string; text: string; terminal?: boolean; children?: ComponentChildren }) => (
  <figure class={`code ${terminal ? "terminal" : ""}`}>
    <figcaption><span>{title}</span><CopyButton text={text} /></figcaption>
    <pre tabIndex={0}>{children ?? text}</pre>
  </figure>
);

export function Dialog({ title, wide, children }: { title: string; wide?: boolean; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current!.showModal(), []);
  const close = () => element.current!.close();
  return (
    <dialog ref={element} class={wide ? "wide" : ""} aria-label={title} onClose={() => (dialog.value = undefined)} onMouseDown={(event) => event.target === element.current && close()}>
      <header>
        <h2>{title}</h2>
        <button class="button quiet" aria-label="Close" onClick={close}><Icon name="cross" /></button>
      </header>
      <div class="dialog-body">{children}</div>
    </dialog>
  );
}
