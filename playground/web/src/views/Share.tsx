import { shareLink } from "../state/sharing";
import { CopyButton, Dialog, Empty } from "./parts";
import { useAnswer } from "./useAnswer";

export function Share() {
  const { value, failure } = useAnswer(shareLink);
  const link = value?.link;
  return (
    <Dialog title="Share">
      {failure && <Empty title="No link">{failure}</Empty>}
      {link && (
        <>
          <div class="row">
            <input readOnly aria-label="Link" value={link} onFocus={(event) => event.currentTarget.select()} />
            <CopyButton text={link} primary />
          </div>
          {value.hidesSecrets && (
            <p role="status">
              The link leaves out the values of Secrets, and has <code>(hidden)</code> in their place. A rule that reads them may give
              another result there. Your own work is unchanged.
            </p>
          )}
          <p class="muted">
            The link itself holds the texts, in {link.length.toLocaleString("en")} characters, and no server stores it.
            Whoever has the link can read them all, so leave out any password that is not in a Secret.
          </p>
        </>
      )}
    </Dialog>
  );
}
