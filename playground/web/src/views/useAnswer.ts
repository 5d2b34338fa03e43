import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../text";

/** Runs work once, when the component appears. Both fields are absent until it ends. */
export function useAnswer<T>(work: () => Promise<T>): { value?: T; failure?: string } {
  const [answer, setAnswer] = useState<{ value?: T; failure?: string }>({});
  useEffect(() => {
    work().then((value) => setAnswer({ value }), (error) => setAnswer({ failure: messageOf(error) }));
  }, []);
  return answer;
}
