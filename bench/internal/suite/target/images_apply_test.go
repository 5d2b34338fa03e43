package target

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

func TestACommandMustJudgeEveryPodOfImages(t *testing.T) {
	for summary, right := range map[string]workload.Decision{
		"pass: 2, fail: 0, warn: 0, error: 0, skip: 0": workload.Allowed,
		"pass: 0, fail: 2, warn: 0, error: 0, skip: 0": workload.Denied,
		"pass: 1, fail: 0, warn: 0, error: 0, skip: 1": "",
		"pass: 2, fail: 1, warn: 0, error: 0, skip: 0": "",
		"pass: 2, fail: 0, warn: 0, error: 1, skip: 0": "",
		"unknown flag": "",
	} {
		for _, want := range []workload.Decision{workload.Allowed, workload.Denied} {
			assert.Equal(t, want == right, imagePods{count: 2, want: want}.areJudgedIn([]byte(summary)), "%s: %s", want, summary)
		}
	}
}
