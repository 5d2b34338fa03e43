package jobs

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestProgressOfVersionOneIsRead(t *testing.T) {
	fixture, err := os.ReadFile("testdata/progress-v1.json")
	require.NoError(t, err)
	p, err := parseProgress(string(fixture))
	require.NoError(t, err)
	assert.Equal(t, time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC), p.DoneUntil)
	assert.Equal(t, []kube.Resource{kube.Secrets, {Group: "networking.k8s.io", Version: "v1", Name: "networkpolicies"}}, resourcesNamed(p.Generated))
	written, err := json.Marshal(p)
	require.NoError(t, err)
	assert.JSONEq(t, string(fixture), string(written))

	p, err = parseProgress(`{"version": 2, "doneUntil": "2030-01-31T12:00:00Z"}`)
	assert.ErrorContains(t, err, "version 2")
	assert.Zero(t, p)
}

func TestTheFurthestNoteCountsHoweverOldItIs(t *testing.T) {
	p, err := inherit([]string{`{"version": 1, "doneUntil": "2001-01-01T00:00:00Z"}`, `{"version": 1, "doneUntil": "2001-01-31T12:00:00Z"}`, ""})
	require.NoError(t, err)
	assert.Equal(t, time.Date(2001, 1, 31, 12, 0, 0, 0, time.UTC), p.DoneUntil)
	p, err = inherit([]string{""})
	require.NoError(t, err)
	assert.Zero(t, p.DoneUntil)
}

func TestAPolicysOwnObjectIsNoNewTrigger(t *testing.T) {
	assert.Equal(t, createdByJob|recheck, (created | existing | recheck).forOwnObject())
	assert.Equal(t, updatedByJob|missed, (updated | missed).forOwnObject())
	assert.Equal(t, updated, updated.forOwnObject())
}
