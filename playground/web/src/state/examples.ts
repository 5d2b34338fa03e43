import type { Operation, Pane, User } from "../protocol";
import { parseWorkspace, type Workspace } from "./workspace";

export interface Example extends Partial<Record<Pane, string>> {
  slug: string;
  title: string;
  summary: string;
  tags: string[];
  operation?: Operation;
  user?: User;
  namespaceLabels?: Record<string, string>;
}

export const examples = EXAMPLES;

export function workspaceOf(example: Example): Workspace {
  const { user = {}, namespaceLabels = {} } = example;
  return parseWorkspace({
    ...example,
    username: user.username,
    groups: user.groups?.join("\n"),
    roles: user.roles?.join("\n"),
    clusterRoles: user.clusterRoles?.join("\n"),
    namespaceLabels: Object.entries(namespaceLabels).map(([key, value]) => `${key}=${value}`).join("\n"),
    expression: "{name: to_upper(metadata.name), images: spec.containers[].image}",
    document: example.resources?.split(/^---.*\n/m).find((text) => text.trim()),
  });
}

export const startWorkspace = () => workspaceOf(examples.find(({ slug }) => slug === "start")!);

export function searchExamples(query: string): Example[] {
  const words = query.toLowerCase().split(/\s+/);
  return examples.filter(({ title, summary, tags, policies }) => {
    const text = [title, summary, ...tags, policies].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
