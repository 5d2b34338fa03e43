import { signal } from "@preact/signals";

export interface Notice {
  text: string;
  problem?: boolean;
  action?: { label: string; run: () => void };
}

/** The one message shown under the header, until it is dismissed or replaced. */
export const notice = signal<Notice | undefined>(undefined);

export function complain(text: string) {
  notice.value = { text, problem: true };
}
