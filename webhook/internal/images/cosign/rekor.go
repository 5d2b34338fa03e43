package cosign

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const (
	publicRekor = "https://rekor.sigstore.dev"
	// maxSearches keeps copies of a signature from running into Rekor's rate limit, which would be an outage.
	maxSearches = 16
	// An answer may repeat a statement in base64.
	maxSearchBytes = 2 * registry.MaxBlobBytes
)

type object = map[string]any

// rekorAddress is "" if there is no log to ask. The public one is asked unbidden only if TUF names it.
func (a *attestor) rekorAddress(trusted logs) string {
	if a.RekorURL != "" || a.RekorKey != "" || a.TrustedRoot != "" {
		return strings.TrimSuffix(a.RekorURL, "/")
	}
	for _, log := range trusted {
		if log.BaseURL == publicRekor {
			return publicRekor
		}
	}
	return ""
}

// searchRekor asks for the entries about a signature. They are still to be verified.
func (a *attestor) searchRekor(ctx context.Context, s *signed, trusted logs) ([]*logEntry, error) {
	address := a.rekorAddress(trusted)
	if address == "" {
		return nil, nil
	}
	if a.searches.Add(1) > maxSearches {
		return nil, unexamined{fmt.Errorf("more than %d signatures bring no Rekor entry", maxSearches)}
	}
	query, err := s.searchQuery()
	if err != nil {
		return nil, err
	}
	answer, err := call(ctx, http.MethodPost, address+"/api/v1/log/entries/retrieve", query, maxSearchBytes)
	if err != nil {
		return nil, unexamined{fmt.Errorf("searching Rekor: %w", err)}
	}
	var found [maxProofs]map[string]struct {
		loggedBody
		Verification struct{ SignedEntryTimestamp []byte }
	}
	err = json.Unmarshal(answer, &found)
	if err != nil {
		return nil, unexamined{errors.New("searching Rekor: its answer is malformed")}
	}
	var entries []*logEntry
	for _, byUUID := range found {
		for _, item := range byUUID {
			entry, err := item.entry(item.Verification.SignedEntryTimestamp)
			if err != nil || len(byUUID) > 1 {
				return nil, unexamined{errors.New("searching Rekor: an entry is malformed")}
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// searchQuery proposes the entries that cosign would have made.
func (s *signed) searchQuery() ([]byte, error) {
	verifier, err := cryptoutils.MarshalPublicKeyToPEM(s.key)
	if s.certificate != nil {
		verifier, err = cryptoutils.MarshalCertificateToPEM(s.certificate)
	}
	if err != nil {
		return nil, err
	}
	entry := func(kind string, spec object) object {
		return object{"apiVersion": "0.0.1", "kind": kind, "spec": spec}
	}
	if s.envelope == nil {
		hash, digest := s.messageDigest()
		return json.Marshal(object{"entries": []object{entry("hashedrekord", object{
			"data":      object{"hash": object{"algorithm": hashName(hash), "value": hex.EncodeToString(digest)}},
			"signature": object{"content": s.signature, "publicKey": object{"content": verifier}},
		})}})
	}
	envelope := s.envelopeText
	if envelope == nil {
		envelope, err = json.Marshal(s.envelope)
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(object{"entries": []object{
		entry("dsse", object{"proposedContent": object{"envelope": string(envelope), "verifiers": [][]byte{verifier}}}),
		entry("intoto", object{"content": object{"envelope": string(envelope)}, "publicKey": verifier}),
	}})
}

// call makes a request to Rekor or a TUF repository.
func call(ctx context.Context, method, address string, body []byte, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := registry.HTTPClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	err = registry.StatusError(response.StatusCode)
	if err != nil {
		return nil, err
	}
	return readAtMost(response.Body, limit)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("it has more than %d bytes", limit)
	}
	return content, err
}
