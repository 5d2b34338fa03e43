// The request behind each outcome: its object, old object and user.
import type { EvaluateCall, Outcome, User } from "../protocol";
import { at, inexpressible, isMapping, readObjects, textAt } from "./yaml";

export interface Request {
  outcome: Outcome;
  object: unknown;
  /** Only for an UPDATE whose old object is given. */
  oldObject: unknown;
  user: unknown;
}

export function requestsOf(call: EvaluateCall, outcomes: Outcome[]): Request[] {
  const resources = readObjects(call.resources);
  const oldObjects = partnersOf(resources, readObjects(call.oldResources));
  if (resources.length !== outcomes.length) throw inexpressible("resources that were not evaluated; mend their problems first");
  return outcomes.map((outcome, i) => {
    const resource = resources[i];
    const review = textAt(resource, "kind") === "AdmissionReview" ? at(resource, "request") : undefined;
    if (outcome.operation === "CONNECT" || textAt(review, "subResource")) throw inexpressible("a CONNECT, or a request for a subresource");
    if (!outcome.name) throw inexpressible(`a ${outcome.kind} without a name`);
    const object = review ? (at(review, "object") ?? at(review, "oldObject")) : resource;
    const given = review ? at(review, "oldObject") : oldObjects[i];
    const oldObject = outcome.operation === "UPDATE" ? given : undefined;
    const added = addedField(oldObject, object, "");
    // A test's old object starts as a copy of the resource, and values cannot remove from it.
    if (oldObject && added) throw inexpressible(`an old object that lacks a field of the new one: ${added} of ${outcome.name}`);
    const user = review ? { userInfo: at(review, "userInfo") } : userFileOf(call.user);
    return { outcome, object: inNamespace(object, outcome.namespace), oldObject, user };
  });
}

function userFileOf({ username, groups, roles, clusterRoles }: User = {}): unknown {
  const isGiven = [username, groups, roles, clusterRoles].some((field) => field?.length);
  return isGiven ? { roles, clusterRoles, userInfo: { username, groups } } : undefined;
}

/** Pairs as the engine's bridge does: by kind and name, best in one namespace, or else by kind and position. */
function partnersOf(resources: unknown[], olds: unknown[]): unknown[] {
  const partners: unknown[] = [];
  const name = (object: unknown) => textAt(object, "metadata", "name");
  const fullName = (object: unknown) => `${textAt(object, "metadata", "namespace") || "default"}/${name(object)}`;
  const keys: ((object: unknown, position: number) => string | number)[] = [fullName, name, (_, position) => position];
  for (const keyOf of keys) {
    resources.forEach((resource, i) => {
      partners[i] ??= olds.find(
        (old, j) => textAt(old, "kind") === textAt(resource, "kind") && keyOf(old, j) === keyOf(resource, i) && !partners.includes(old),
      );
    });
  }
  return partners;
}

/** A review may name the namespace only beside its object. */
function inNamespace(object: unknown, namespace: string): unknown {
  return namespace && isMapping(object) && isMapping(object.metadata) ? { ...object, metadata: { ...object.metadata, namespace } } : object;
}

function addedField(old: unknown, current: unknown, path: string): string | undefined {
  if (!isMapping(old) || !isMapping(current)) return undefined;
  return Object.entries(current)
    .map(([key, value]) => (Object.hasOwn(old, key) ? addedField(old[key], value, `${path}/${key}`) : `${path}/${key}`))
    .find((found) => found && found !== "/metadata/namespace");
}
