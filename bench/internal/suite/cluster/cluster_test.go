package cluster

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyNewReadyPoliciesCount(t *testing.T) {
	const ready = `,"status":{"conditions":[{"type":"Ready","status":"True"}]}}}`
	w := readyWatch{added: map[string]bool{}, left: 3}
	require.NoError(t, w.read(strings.NewReader(`
		{"type":"MODIFIED","object":{"metadata":{"uid":"old"}`+ready+`
		{"type":"ADDED","object":{"metadata":{"uid":"a"}}}
		{"type":"ADDED","object":{"metadata":{"uid":"b"}}}
		{"type":"MODIFIED","object":{"metadata":{"uid":"b"},"status":{"conditions":[{"type":"Ready","status":"False"}]}}}
		{"type":"MODIFIED","object":{"metadata":{"uid":"a"}`+ready+`
		{"type":"MODIFIED","object":{"metadata":{"uid":"a","resourceVersion":"9"}`+ready)))
	require.Equal(t, 2, w.left)
	require.Equal(t, "9", w.version)
	require.ErrorContains(t, w.read(strings.NewReader(`{"type":"ERROR","object":{"status":"Failure","message":"too old"}}`)), "too old")
}

func TestSumSeries(t *testing.T) {
	const page = "# HELP calls Calls.\ncalls{code=\"2 0\"} 3\ncalls{code=\"0\"} 1e+01\ncalls_more 7\n"
	sum, err := sumSeries(page, "calls")
	require.NoError(t, err)
	require.Equal(t, 13.0, sum)
	_, err = sumSeries(page, "call")
	require.ErrorContains(t, err, "no metric")
}

func TestAnotherTenantsMutationIsWrong(t *testing.T) {
	var spec podSpec
	require.ErrorIs(t, spec.check(7), errWrong)
	ids := &spec.SecurityContext
	ids.RunAsUser, ids.RunAsGroup, ids.FSGroup = 7, 7, 7
	require.NoError(t, spec.check(7))
	require.ErrorIs(t, spec.check(8), errWrong)
}

func TestParallelReturnsTheFirstError(t *testing.T) {
	failure := errors.New("failure")
	require.ErrorIs(t, Parallel(t.Context(), 100, func(ctx context.Context, i int) error {
		if i == 0 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	}), failure)
}

func TestAMissingObjectIsLostAndCountsAsSlow(t *testing.T) {
	w, start := newWaits(), time.Now()
	w.begin("a", start)
	require.ErrorIs(t, w.follow(strings.NewReader(`
		{"type":"ADDED","object":{"metadata":{"name":"a"}}}
		{"type":"ADDED","object":{"metadata":{"name":"b-user"}}}
		{"type":"ADDED","object":{"metadata":{"name":"a-watch"}}}`)), io.EOF)
	got := w.sum(start.Add(time.Hour))
	require.Equal(t, 2, got.due)
	require.Equal(t, 1, got.lost)
	require.Equal(t, time.Hour, got.slowest[fromRequest])
	require.Equal(t, w.seen["a-watch"].Sub(start), got.slowest[fromWatch])
}
