// Everything that a user can edit, which is also what links and saved state hold.
import type { EvaluateCall, Operation } from "../protocol";
import { nonBlankLines } from "../text";

export const operations: Operation[] = ["CREATE", "UPDATE", "DELETE", "CONNECT"];

const textFields = [
  "policies", "resources", "oldResources", "exceptions", "lookups",
  "username", "groups", "roles", "clusterRoles", "namespaceLabels",
  "expression", "document",
] as const;

export type TextField = (typeof textFields)[number];
/** Groups, roles and labels (key=value) are kept as typed, one on each line. */
export type Workspace = Record<TextField, string> & { operation: Operation };

/** Checks data from a link or from storage. An absent field is empty. */
export function parseWorkspace(data: unknown): Workspace {
  if (typeof data !== "object" || data === null || Array.isArray(data)) throw new Error("a workspace must be an object");
  const fields = data as Record<string, unknown>;
  const operation = operations.find((known) => known === (fields.operation ?? "CREATE"));
  if (!operation) throw new Error("the operation is unknown");
  const workspace = { operation } as Workspace;
  for (const field of textFields) {
    const value = fields[field] ?? "";
    if (typeof value !== "string") throw new Error(`${field} must be text`);
    workspace[field] = value;
  }
  return workspace;
}

export const emptyWorkspace = parseWorkspace({});

export const sameWorkspace = (a: Workspace, b: Workspace) => a.operation === b.operation && textFields.every((field) => a[field] === b[field]);

function parseLabels(text: string): Record<string, string> {
  return Object.fromEntries(nonBlankLines(text).map((line) => {
    const equals = line.indexOf("=");
    if (equals < 1) throw new Error(`The namespace label “${line}” must have the form key=value.`);
    return [line.slice(0, equals).trim(), line.slice(equals + 1).trim()];
  }));
}

export function toCall(workspace: Workspace): EvaluateCall {
  const { policies, resources, oldResources, exceptions, lookups, operation } = workspace;
  const call: EvaluateCall = { call: "evaluate", policies, resources, oldResources, exceptions, lookups, operation };
  if (workspace.username.trim()) call.user = { username: workspace.username.trim() };
  for (const field of ["groups", "roles", "clusterRoles"] as const) {
    if (workspace[field].trim()) call.user = { ...call.user, [field]: nonBlankLines(workspace[field]) };
  }
  if (workspace.namespaceLabels.trim()) call.namespaceLabels = parseLabels(workspace.namespaceLabels);
  return call;
}
