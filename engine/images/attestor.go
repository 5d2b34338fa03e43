package images

// Attestor says whose signatures count, and what they must be proved against. It is the same for
// verifyImages and for an ImageValidatingPolicy, and has no variables left.
//
// The signer is given by Key, KeySecret or KMS; by Certificate, CertificateChain or both; or by IsKeyless.
type Attestor struct {
	// IsNotary asks for Notary signatures, and not cosign's. Certificate and CertificateChain are then
	// all trusted as authorities, and only Repository and TSAChain count beside them.
	IsNotary bool `json:"isNotary,omitempty"`

	// Key is a public key in PEM.
	Key string `json:"key,omitempty"`
	// KeySecret names a Secret whose "cosign.pub" is the key.
	KeySecret SecretName `json:"keySecret,omitzero"`
	// KMS is the URI of a key, such as awskms:///alias/release. A namespaced policy has none.
	KMS string `json:"kms,omitempty"`
	// Hash is sha224, sha384 or sha512. It is "" for sha256.
	Hash string `json:"hash,omitempty"`

	// Certificate holds the signer's key. It must lead to CertificateChain, if that is set.
	Certificate string `json:"certificate,omitempty"`
	// CertificateChain alone accepts any certificate that leads to its roots.
	CertificateChain string `json:"certificateChain,omitempty"`

	// IsKeyless accepts a certificate that leads to Roots, or else to the trust root's authorities.
	IsKeyless bool   `json:"isKeyless,omitempty"`
	Roots     string `json:"roots,omitempty"`
	// Identities are alternatives. With none, any identity is accepted.
	Identities []Identity `json:"identities,omitempty"`
	// Extensions must be in the certificate. A key is an OID, or a name such as githubWorkflowRef.
	Extensions map[string]string `json:"extensions,omitempty"`
	// Annotations must be in the payload of a signature or, in a statement, on the subject that is the image.
	Annotations map[string]string `json:"annotations,omitempty"`

	// RekorURL is asked for an entry that a signature does not bring. It is "" for the public log.
	RekorURL   string `json:"rekorURL,omitempty"`
	RekorKey   string `json:"rekorKey,omitempty"`
	IgnoreTlog bool   `json:"ignoreTlog,omitempty"`
	CTLogKey   string `json:"ctLogKey,omitempty"`
	IgnoreSCT  bool   `json:"ignoreSCT,omitempty"`
	// TSAChain has the certificates of a timestamp authority, whose timestamp a signature then needs.
	TSAChain string `json:"tsaChain,omitempty"`

	// TrustedRoot is a Sigstore trusted_root.json. It supplies what the fields above leave out.
	// Without it, that comes from the TUF repository: TUFMirror, or else the host's own.
	TrustedRoot string `json:"trustedRoot,omitempty"`
	TUFMirror   string `json:"tufMirror,omitempty"`
	// TUFRoot is the repository's root.json in base64, and TUFRootPath its file or URL. A namespaced policy has no TUFRootPath.
	TUFRoot     string `json:"tufRoot,omitempty"`
	TUFRootPath string `json:"tufRootPath,omitempty"`

	// Repository holds the signatures, if the image's own does not. Secrets are further credentials for it.
	Repository string       `json:"repository,omitempty"`
	Secrets    []SecretName `json:"secrets,omitempty"`
	// TagPrefix goes before the tag "sha256-….sig".
	TagPrefix string `json:"tagPrefix,omitempty"`
}

// Identity is what a certificate must say. The patterns are regular expressions, which are not anchored unless they say so.
type Identity struct {
	// Subjects, if any, are alternatives: one must match one of the certificate's alternative names.
	Subjects []string `json:"subjects,omitempty"`
	// Issuers must all match its OIDC issuer.
	Issuers []string `json:"issuers,omitempty"`
}

// Credentials are a policy's own ways into a registry.
type Credentials struct {
	Secrets []SecretName `json:"secrets,omitempty"`
	// Providers are default, amazon, azure, github and google. A namespaced policy has none.
	Providers []string `json:"providers,omitempty"`
	// AllowInsecure accepts a registry that has no TLS.
	AllowInsecure bool `json:"allowInsecure,omitempty"`
}

// SecretName names a Secret. An empty Namespace is the host's own. For a namespaced policy it is always the policy's.
type SecretName struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}
