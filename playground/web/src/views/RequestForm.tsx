import { edit, workspace } from "../state/store";
import { operations, type TextField } from "../state/workspace";

const List = ({ field, label, hint, example }: { field: TextField; label: string; hint: string; example: string }) => (
  <label>
    <span>{label} <small>{hint}</small></span>
    <textarea rows={2} spellcheck={false} placeholder={example} value={workspace.value[field]} onInput={(event) => edit({ [field]: event.currentTarget.value })} />
  </label>
);

export const RequestForm = () => (
  <div class="form">
    <fieldset>
      <legend>Operation</legend>
      <div class="segments">
        {operations.map((operation) => (
          <label key={operation}>
            <input type="radio" name="operation" checked={workspace.value.operation === operation} onChange={() => edit({ operation })} />
            {operation}
          </label>
        ))}
      </div>
    </fieldset>
    <label>
      <span>User name</span>
      <input spellcheck={false} placeholder="system:serviceaccount:ci:deployer" value={workspace.value.username} onInput={(event) => edit({ username: event.currentTarget.value })} />
    </label>
    <List field="groups" label="Groups" hint="one on each line" example="system:authenticated" />
    <List field="roles" label="Roles" hint="namespace:name" example="shop:editor" />
    <List field="clusterRoles" label="Cluster roles" hint="one on each line" example="cluster-admin" />
    <List field="namespaceLabels" label="Namespace labels" hint="key=value" example="environment=production" />
    <p class="muted">An AdmissionReview among the resources brings its own operation, user and old object.</p>
  </div>
);
