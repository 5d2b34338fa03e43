// The fields of verifyImages and of an ImageValidatingPolicy.
import { celConditions, validating } from "./cel";
import { conditions, registryCredentials } from "./common";
import { choice, type Fields, flag, group, leaf } from "./schema";

const hash = choice("the signature's hash", { sha256: "the default", sha224: "SHA-224", sha384: "SHA-384", sha512: "SHA-512" });
const annotations = leaf("what a signature's payload must have");
const repository = leaf("where the signatures are, if not beside the image");
const kms = leaf("the URI of a key in a KMS");
const tsaCertChain = leaf("a timestamp authority's certificates, as PEM");
const roots = leaf("the authorities to trust, as PEM");
const additionalExtensions = leaf("what else the certificate must say");
const identity: Fields = {
  subject: leaf("who signed"),
  subjectRegExp: leaf("who signed, as a regular expression"),
  issuer: leaf("who vouched for the signer"),
  issuerRegExp: leaf("who vouched, as a regular expression"),
};
const digests: Fields = {
  mutateDigest: flag("pin each tag to its digest"),
  verifyDigest: flag("demand a digest"),
  required: flag("demand that each image is verified"),
};

const logs: Fields = {
  rekor: group("the transparency log", { url: leaf("its address"), pubkey: leaf("its key, as PEM"), ignoreTlog: flag("need no entry in it") }),
  ctlog: group("the certificate log", { pubkey: leaf("its key, as PEM"), ignoreSCT: flag("need no proof from it"), tsaCertChain }),
};
const entry: Fields = {
  keys: group("signed with a key", {
    publicKeys: leaf("keys as PEM, or k8s://namespace/name"),
    secret: group("a Secret with cosign.pub", { name: leaf("its name"), namespace: leaf("its namespace") }),
    kms,
    signatureAlgorithm: hash,
    ...logs,
  }),
  certificates: group("signed with a certificate", { cert: leaf("the signer's, as PEM"), certChain: roots, ...logs }),
  keyless: group("signed by an identity", { ...identity, roots, additionalExtensions, ...logs }),
  annotations,
  repository,
  signatureAlgorithm: hash,
};
const set: Fields = { count: leaf("how many entries must pass; all by default"), entries: group("the signers", entry) };
entry.attestor = group("a nested set", set);
const attestors = group("sets of signers, which must all pass", set);

export const verifyImages: Fields = {
  imageReferences: leaf("the images to check, with * and ?"),
  skipImageReferences: leaf("the images to leave out"),
  type: choice("the sort of signature", { Cosign: "the default", SigstoreBundle: "cosign's bundles", Notary: "the Notary Project's" }),
  attestors,
  attestations: group("signed statements that must exist", {
    type: leaf("the predicate's type"),
    predicateType: leaf("deprecated: use type"),
    name: leaf("a variable for validate.deny"),
    attestors,
    conditions: conditions("what the predicate must meet"),
  }),
  validate: group("check the named attestations", {
    message: leaf("what a failure says"),
    deny: group("fail by conditions", { conditions: conditions("fail if these hold") }),
  }),
  ...digests,
  repository,
  cosignOCI11: flag("look for signatures among the referrers"),
  useCache: flag("reuse earlier verifications"),
  imageRegistryCredentials: registryCredentials,
};

const expression = leaf("computes it, in CEL");
const pem = (detail: string) => group(detail, { value: leaf("the text"), expression });
const name = leaf("its name in expressions");
const cosign = group("signed with cosign", {
  key: group("with a key", { data: leaf("the key, as PEM"), expression, kms, hashAlgorithm: hash }),
  certificate: group("with a certificate", { cert: pem("the signer's"), certChain: pem("the authorities to trust") }),
  keyless: group("by an identity", { identities: group("one must fit", { ...identity, subjectExpression: expression }), roots, additionalExtensions }),
  ctlog: group("the logs", {
    url: leaf("the transparency log's address"),
    rekorPubKey: leaf("its key, as PEM"),
    ctLogPubKey: leaf("the certificate log's key, as PEM"),
    tsaCertChain,
    insecureIgnoreTlog: flag("need no entry in the transparency log"),
    insecureIgnoreSCT: flag("need no proof from the certificate log"),
  }),
  source: group("where the signatures are", { repository, PullSecrets: group("Secrets for it", { name: leaf("its name") }), tagPrefix: leaf("goes before their tags") }),
  tuf: group("where trust comes from", {
    mirror: leaf("a TUF repository's address"),
    root: group("its root.json", { path: leaf("a file or a URL"), data: leaf("its content, in base64") }),
  }),
  trustedRoot: pem("a Sigstore trusted_root.json"),
  annotations,
});

export const imageValidating: Fields = {
  ...validating,
  matchImageReferences: group("the images to check", { glob: leaf("by a pattern"), expression: leaf("by a test of ref, in CEL") }),
  images: celConditions("more lists of images"),
  credentials: registryCredentials,
  validationConfigurations: group("what becomes of tags", digests),
  attestors: group("the signers", { name, cosign, notary: group("signed with Notary", { certs: pem("the authorities to trust"), tsaCerts: pem("the timestamp authorities") }) }),
  attestations: group("signed statements", {
    name,
    intoto: group("an in-toto statement", { type: leaf("the predicate's type") }),
    referrer: group("an OCI referrer", { type: leaf("its artifact type") }),
  }),
};
