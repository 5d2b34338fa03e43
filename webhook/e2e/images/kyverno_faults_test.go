//go:build e2e && linux

package images

// fault is a reason why Kyverno's command answers otherwise than Stile.
type fault struct {
	name string
	// cases are "POLICY/IMAGE". Kyverno must give each this status.
	cases  []string
	status string
	// evidence, if there is any, is a pattern for Kyverno's message or log.
	evidence string
	// only is the start of the version that has the fault, if the others do not.
	only string
}

var faults = []fault{
	// Under the default type it reads only the tags .sig and .att.
	{name: "verifyImages misses bundles", cases: []string{"key/bundle.signed", "attestation/bundle.clean"}, status: "fail", evidence: "no signatures found"},
	// buildCosignVerifier overwrites it with that of the keys, even an empty one. The case key-sha512 has it there, and agrees.
	{name: "an entry's signatureAlgorithm is lost", cases: []string{"sha512/signed"}, status: "pass"},
	// buildCosignOptions checks the chain before it has read ignoreSCT and the CT log's key.
	{name: "cert with certChain ignores ctlog", cases: []string{"certificate-and-chain/keyless"}, status: "fail", evidence: "none of the CTFE keys"},
	// ForRef takes all after the last colon for a tag, so the identifier is "PORT/legacy@sha256:…".
	{name: "a registry's port is taken for a tag", cases: []string{"data/signed!"}, status: "fail", evidence: `"identifier":"\d+/legacy@`},
	// It calls only HandleValidating. The same image with its digest agrees.
	{name: "the command does not pin for an ImageValidatingPolicy", cases: []string{"cel-key/signed"}, status: "fail", evidence: "does not have a digest"},
	// VerifyImageSignature takes any bundle that verifies, whatever its predicate type. In the legacy layout the case agrees.
	{name: "an attestation counts as a signature", cases: []string{"cel-key/bundle.clean@"}, status: "pass"},
	// checkSignatureAnnotations reads the layer's annotations, which nobody has signed, and not the payload's.
	{name: "signed annotations are not read", cases: []string{"cel-annotation/signed@", "cel-annotation/bundle.signed@"}, status: "fail", evidence: "annotations mismatch"},
	// VerifyAttestationSignature insists on a log entry.
	{name: "insecureIgnoreTlog is ignored for attestations", cases: []string{"cel-attestation/clean@"}, status: "fail", evidence: "cosign bundle verification failed"},
	// It hands CEL a Go struct. Stile has both sets of names.
	{name: "getImageData lacks the names of GetMetadata", cases: []string{"cel-data/signed@"}, status: "error", evidence: "no such field: config"},
	// The policy verifies nothing and passes. 1.19 agrees with Stile.
	{name: "required is not enforced", cases: []string{"cel-required/signed@"}, status: "pass", only: "1.17."},
}
