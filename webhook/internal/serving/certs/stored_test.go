package certs

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var hosts = []string{"stile.stile-system.svc"}

func TestEachStepOfARotationTrustsTheCertificatesBeforeAndAfterIt(t *testing.T) {
	now := time.Now()
	first, err := stored{}.nextStep(hosts, now, true)
	require.NoError(t, err)
	s := first.next
	_, err = s.nextStep(hosts, now, false)
	require.ErrorIs(t, err, errAtRest)

	for i, at := range []time.Time{now.Add(managedLifetime - renewBefore/2), now, now} {
		next, err := s.nextStep(hosts, at, false)
		require.NoError(t, err)
		assert.Equal(t, i > 0, next.overlaps, next.name)
		for _, mixed := range []stored{{Bundle: s.Bundle, Cert: next.next.Cert, Key: next.next.Key}, {Bundle: next.next.Bundle, Cert: s.Cert, Key: s.Key}} {
			_, err := mixed.usable(hosts, now)
			assert.NoError(t, err, next.name)
		}
		s = next.next
	}
	assert.NotEqual(t, first.next.Cert, s.Cert)
	assert.False(t, bytes.Contains(s.Bundle, first.next.Bundle))
	_, err = s.nextStep(hosts, now, false)
	assert.ErrorIs(t, err, errAtRest)

	renamed, err := s.nextStep([]string{"other.example"}, now, false)
	require.NoError(t, err)
	assert.False(t, renamed.overlaps, "a certificate for another name serves nobody")
}

// The fixture's keys guard nothing. It was saved in the middle of a rotation.
func TestFormat1StillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/secret-format-1.json")
	require.NoError(t, err)
	var saved secret
	require.NoError(t, json.Unmarshal(text, &saved))
	assert.Equal(t, format, saved.Meta.Annotations[formatAnnotation])
	then := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, s := range []stored{saved.Data, saved.Data.switched()} {
		_, err = s.usable(hosts, then)
		assert.NoError(t, err)
	}
}
