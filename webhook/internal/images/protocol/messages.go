// Package protocol is what stile and stile-verifier say to each other.
package protocol

import (
	"encoding/json"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
)

// Settings hold for the life of a verifier.
type Settings struct {
	// TUFMirror is "" for Sigstore's public repository. TUFRoot is a root.json in base64, and TUFRootPath its file or URL.
	TUFMirror, TUFRoot, TUFRootPath string
}

// Question is an [engine.ImageQuery] whose Secrets have been read. The verifier itself has no way into a cluster.
type Question struct {
	Ask   engine.ImageAsk
	Image string
	// Attestor has Key in place of KeySecret.
	Attestor        *images.Attestor
	AttestationType string

	// DockerConfigs are the contents of Secrets, each in the form {"auths": {…}}.
	DockerConfigs []json.RawMessage
	// Providers are tried after them.
	Providers     []string
	AllowInsecure bool
}

// Answer is in the form that the engine reads.
type Answer struct {
	Digest     string            `json:"digest,omitempty"`
	ImageIndex json.RawMessage   `json:"imageIndex,omitempty"`
	Manifest   json.RawMessage   `json:"manifest,omitempty"`
	Config     json.RawMessage   `json:"config,omitempty"`
	Statements []json.RawMessage `json:"statements,omitempty"`
	// Failure is the image's fault. Error is an outage, of a registry or of a source of trust.
	Failure string `json:"failure,omitempty"`
	Error   string `json:"error,omitempty"`
}
