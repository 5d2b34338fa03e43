import { shareLink } from "../state/sharing";
import { CopyButton, Dialog, Empty } from "./parts";
import { useAnswer } from "./useAnswer";

export function Share() {
  const { value: link, failure } = useAnswer(shareLink);
  return (
    <Dialog title="Share">
      {failure && <Empty title="No link">{failure}</Empty>}
      {link && (
        <>
          <div class="row">
            <input readOnly aria-label="Link" value={link} onFocus={(event) => event.currentTarget.select()} />
            <CopyButton text={link} primary />
          </div>
          <p class="muted">
            The link itself holds every text, in {link.length.toLocaleString("en")} characters, and no server stores it.
            Whoever has the link can read them all, so leave secrets out.
          </p>
        </>
      )}
    </Dialog>
  );
}
