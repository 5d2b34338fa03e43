package cosignsigner

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	_ "github.com/sigstore/rekor/pkg/types/intoto/v0.0.1" // A search may propose this kind.
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

// logEntry has the form of a legacy signature's annotation.
type logEntry struct {
	SignedEntryTimestamp []byte
	Payload              tlog.RekorPayload
	body                 []byte
}

func sha256Of(content []byte) object {
	sum := sha256.Sum256(content)
	return object{"algorithm": "sha256", "value": hex.EncodeToString(sum[:])}
}

// entryBody is what Rekor records about a signature.
func entryBody(t testing.TB, s signed, verifier []byte, isInToto bool) []byte {
	kind, spec := "hashedrekord", object{
		"data":      object{"hash": sha256Of(s.payload)},
		"signature": object{"content": s.signature, "publicKey": object{"content": verifier}},
	}
	switch {
	case s.envelope != nil && isInToto:
		kind, spec = "intoto", object{"content": object{"hash": sha256Of(s.envelope), "payloadHash": sha256Of(s.payload)}, "publicKey": verifier}
	case s.envelope != nil:
		kind, spec = "dsse", object{
			"envelopeHash": sha256Of(s.envelope), "payloadHash": sha256Of(s.payload),
			"signatures": []object{{"signature": s.signature, "verifier": verifier}},
		}
	}
	return marshal(t, object{"apiVersion": "0.0.1", "kind": kind, "spec": spec})
}

func (s *Sigstore) record(t testing.TB, body []byte, at time.Time) logEntry {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	logID, err := s.virtual.RekorLogID()
	require.NoError(t, err)
	payload := tlog.RekorPayload{Body: base64.StdEncoding.EncodeToString(body), IntegratedTime: at.Unix(), LogIndex: int64(len(s.entries)), LogID: logID}
	promise, err := s.virtual.RekorSignPayload(payload)
	require.NoError(t, err)
	entry := logEntry{SignedEntryTimestamp: promise, Payload: payload, body: body}
	s.entries = append(s.entries, entry)
	return entry
}

// bundleEntry is an entry as a bundle holds it, with a proof of inclusion.
func (s *Sigstore) bundleEntry(t testing.TB, entry logEntry) object {
	proof, err := s.virtual.GetInclusionProof(entry.body)
	require.NoError(t, err)
	var header struct{ Kind string }
	require.NoError(t, json.Unmarshal(entry.body, &header))
	return object{
		"logIndex":          entry.Payload.LogIndex,
		"logId":             object{"keyId": unhex(t, entry.Payload.LogID)},
		"kindVersion":       object{"kind": header.Kind, "version": "0.0.1"},
		"integratedTime":    entry.Payload.IntegratedTime,
		"inclusionPromise":  object{"signedEntryTimestamp": entry.SignedEntryTimestamp},
		"inclusionProof":    object{"treeSize": proof.TreeSize, "rootHash": unhex(t, *proof.RootHash), "checkpoint": object{"envelope": proof.Checkpoint}},
		"canonicalizedBody": entry.body,
	}
}

// ServeHTTP answers Rekor's search for entries. Like Rekor, it looks for the canonical form of what is proposed.
func (s *Sigstore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var query models.SearchLogQuery
	err := json.NewDecoder(r.Body).Decode(&query)
	if err != nil || r.URL.Path != "/api/v1/log/entries/retrieve" {
		http.Error(w, "not a search for entries", http.StatusBadRequest)
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found := []object{}
	for _, proposed := range query.Entries() {
		var body []byte
		parsed, err := types.UnmarshalEntry(proposed)
		if err == nil {
			body, err = types.CanonicalizeEntry(r.Context(), parsed)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		for i, e := range s.entries {
			if bytes.Equal(e.body, body) {
				found = append(found, object{strconv.Itoa(i): object{
					"body": e.body, "integratedTime": e.Payload.IntegratedTime, "logID": e.Payload.LogID, "logIndex": e.Payload.LogIndex,
					"verification": object{"signedEntryTimestamp": e.SignedEntryTimestamp},
				}})
			}
		}
	}
	_ = json.NewEncoder(w).Encode(found)
}

func marshal(t testing.TB, value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

func unhex(t testing.TB, text string) []byte {
	decoded, err := hex.DecodeString(text)
	require.NoError(t, err)
	return decoded
}
