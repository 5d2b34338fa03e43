package memory

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThePercentageFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	var pacer Pacer
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	reaches := func(want uint64) {
		assert.Eventually(t, func() bool {
			runtime.GC()
			return percent() == want
		}, time.Minute, time.Millisecond)
	}
	pacer.Start(t.Context())
	reaches(75)
	large := make([]byte, 64<<20)
	reaches(headroomPercent)
	pacer.SetLoading(true)
	reaches(loadingPercent)
	pacer.SetLoading(false)
	reaches(headroomPercent)
	runtime.KeepAlive(large)
	reaches(75)
}
