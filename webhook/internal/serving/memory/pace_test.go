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
	reaches := func(want uint64, reviews int) {
		assert.Eventually(t, func() bool {
			for range reviews {
				pacer.CountReview()
			}
			runtime.GC()
			return percent() == want
		}, time.Minute, time.Millisecond)
	}
	pacer.Start(t.Context())
	reaches(300, busyReviews)
	large := make([]byte, 64<<20)
	reaches(busyPercent, busyReviews)
	pacer.SetLoading(true)
	reaches(loadingPercent, 0)
	pacer.SetLoading(false)
	reaches(calmPercent, 0)
	runtime.KeepAlive(large)
	reaches(75, 0)
	assert.Eventually(t, func() bool {
		pacer.CountHeavy()
		runtime.GC()
		return percent() == 1000
	}, time.Minute, time.Millisecond)
	reaches(75, 0)
}
