// The shape of the tables that completion reads. Lists are transparent: a list's field describes its items.

/** Enumerated values, each with what it means. */
export type Values = Record<string, string>;
export type Fields = Record<string, Field>;

export interface Field {
  detail: string;
  fields?: Fields;
  values?: Values;
}

export const leaf = (detail: string): Field => ({ detail });
export const group = (detail: string, fields: Fields): Field => ({ detail, fields });
export const choice = (detail: string, values: Values): Field => ({ detail, values });
export const flag = (detail: string): Field => choice(detail, { true: "on", false: "off" });

/** A group that can hold itself under `key`. */
export function nesting(key: string, detail: string, fields: Fields): Field {
  const field = group(detail, fields);
  fields[key] = field;
  return field;
}
