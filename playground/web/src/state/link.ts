// A share link's fragment is "v1." and the workspace as JSON, compressed by zlib, in base64url.
import { parseWorkspace, type Workspace } from "./workspace";

const version = 1;
export const maxEncodedLength = 64 * 1024;
export const maxDecodedBytes = 1024 * 1024;

const limits = "a link holds at most 64 KiB, and 1 MiB once unpacked";

class TooLarge extends Error {}

async function transform(input: BlobPart, through: GenericTransformStream): Promise<Blob> {
  const reader = new Blob([input]).stream().pipeThrough<Uint8Array<ArrayBuffer>>(through).getReader();
  const chunks = [];
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > maxDecodedBytes) {
      await reader.cancel();
      throw new TooLarge();
    }
    chunks.push(next.value);
  }
  return new Blob(chunks);
}

export async function encodeFragment(workspace: Workspace): Promise<string> {
  const tooLarge = new Error(`This work is too large to share: ${limits}. Export it as a test instead.`);
  const json = new TextEncoder().encode(JSON.stringify(workspace, (_, value: unknown) => value || undefined));
  if (json.length > maxDecodedBytes) throw tooLarge;
  const packed = new Uint8Array(await (await transform(json, new CompressionStream("deflate"))).arrayBuffer());
  const base64 = btoa(Array.from(packed, (byte) => String.fromCharCode(byte)).join(""));
  const fragment = `v${version}.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
  if (fragment.length > maxEncodedLength) throw tooLarge;
  return fragment;
}

export async function decodeFragment(fragment: string): Promise<Workspace> {
  const header = /^v(\d{1,6})\./.exec(fragment);
  if (Number(header?.[1]) > version) {
    throw new Error(`This link was made by a newer playground (format ${header?.[1]}). Open it on the site that made it, or reload for an update.`);
  }
  try {
    if (fragment.length > maxEncodedLength) throw new TooLarge();
    if (!header || Number(header[1]) !== version) throw new Error("no version");
    const binary = atob(fragment.slice(header[0].length).replaceAll("-", "+").replaceAll("_", "/"));
    const json = await transform(Uint8Array.from(binary, (character) => character.charCodeAt(0)), new DecompressionStream("deflate"));
    return parseWorkspace(JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(await json.arrayBuffer())));
  } catch (cause) {
    if (cause instanceof TooLarge) throw new Error(`This link is too large to open: ${limits}.`, { cause });
    throw new Error("This link is damaged, perhaps cut short when it was copied. Ask for it again.", { cause });
  }
}
