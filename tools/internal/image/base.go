package image

import (
	"archive/zip"
	"encoding/pem"
	"fmt"
	"path/filepath"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/stile-policy/stile/tools/internal/archive"
)

// Base returns what stile needs of a system: certificate authorities for registries and service calls, and
// time zones for CEL and cleanup schedules. As files, they take no memory until a policy uses them.
func Base(goRoot string) ([]archive.File, error) {
	zones, err := zip.OpenReader(filepath.Join(goRoot, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		return nil, fmt.Errorf("reading Go's time zones: %w", err)
	}
	defer func() { _ = zones.Close() }()
	files, err := archive.ReadTree(zones, "usr/share/zoneinfo")
	return append(files, archive.File{Name: "etc/ssl/certs/ca-certificates.crt", Content: authorities()}), err
}

// authorities leaves out those that Mozilla trusts only in part, because PEM cannot say so.
func authorities() []byte {
	var text []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
