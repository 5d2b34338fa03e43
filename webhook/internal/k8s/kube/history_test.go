package kube

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAWriteToMoreThanTheStatusCounts(t *testing.T) {
	history := func(version int, members, specTime string, hasStatus bool) History {
		status := ""
		if hasStatus {
			status = fmt.Sprintf(`, {"subresource": "status", "time": "2030-01-01T00:00:%02dZ"}`, 10+version)
		}
		return HistoryOf(fmt.Appendf(nil, `{"metadata": {%s "resourceVersion": "%d", "creationTimestamp": "2030-01-01T00:00:00Z",
			"managedFields": [{"time": "2030-01-01T00:00:%sZ"}%s]}}`, members, version, specTime, status))
	}
	pod, namespace := history(1, `"generation": 1,`, "00", true), history(1, "", "00", true)
	assert.Equal(t, pod.Digest, history(2, `"generation": 1,`, "00", true).Digest)
	assert.NotEqual(t, pod.Digest, history(2, `"generation": 2,`, "00", true).Digest)
	assert.NotEqual(t, pod.Digest, history(2, `"generation": 1, "labels": {"a": "b"},`, "00", true).Digest)
	assert.Equal(t, namespace.Digest, history(2, "", "00", true).Digest)
	assert.NotEqual(t, history(1, "", "00", false).Digest, history(2, "", "00", false).Digest, "a ConfigMap's data is not in its metadata")
	edited := history(2, "", "05", true)
	assert.EqualValues(t, 5, edited.Written.Second-edited.Created.Second)
}

func TestOnlyTheServersWordMakesAnObjectAbsent(t *testing.T) {
	assert.True(t, IsAbsent(&StatusError{Code: 404, Message: `secrets "a" not found`}))
	assert.False(t, IsAbsent(&StatusError{Code: 404, Message: "the server could not find the requested resource"}))
}
