import { join } from "node:path";

export const web = join(import.meta.dirname, "..");
export const repository = join(web, "../..");
export const site = join(repository, "dist/playground");
