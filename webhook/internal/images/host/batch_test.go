package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

func manyImages(namespace, registry string, count int) engine.Query {
	query := engine.Query{Type: engine.QueryImages, Namespace: namespace}
	for i := range count {
		query.Images = append(query.Images, signatures(fmt.Sprintf("%s/%s@sha256:%d", registry, namespace, i), keyOnly))
	}
	return query
}

func TestABurstSharesOneCall(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.answer = after(50 * time.Millisecond)
		var burst sync.WaitGroup
		for i := range 1000 {
			burst.Go(func() { assert.Equal(t, verified, f.look(pod(fmt.Sprint("team-", i%10), signatures(app, keyOnly)))[0]) })
		}
		burst.Wait()
		assert.Len(t, f.questions(), 1)
	})
}

func TestABatchIsAnsweredInParallelAndInOrder(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.answer = func(_ context.Context, question protocol.Question) protocol.Answer {
			time.Sleep(time.Millisecond)
			return protocol.Answer{Digest: question.Image}
		}
		start := time.Now()
		f.look(manyImages("shop", "registry.example.com", 16))
		assert.Equal(t, time.Millisecond, time.Since(start))
		long := manyImages("shop", "registry.example.com", maxPending)
		for i, answer := range f.look(long) {
			assert.Equal(t, long.Images[i].Image, answer.Digest)
		}
	})
}

func TestASlowRegistryGetsAnErrorBeforeTheDeadline(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.answer = after(20 * time.Second)
		start := time.Now()
		assert.Contains(t, f.look(pod("shop", signatures(app, keyOnly)))[0].Error, "registry.example.com: no answer came in time")
		assert.Less(t, time.Since(start), 10*time.Second)
		time.Sleep(15 * time.Second)
		assert.Equal(t, verified, f.look(pod("shop", signatures(app, keyOnly)))[0], "the work went on")
		assert.Len(t, f.questions(), 1)
	})
}

func TestSlowRegistriesDelayNobodyElse(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.answer = func(ctx context.Context, question protocol.Question) protocol.Answer {
			if strings.HasPrefix(question.Image, "slow") {
				<-ctx.Done()
			}
			return verified
		}
		for i := range 20 {
			go f.look(manyImages("noisy", fmt.Sprintf("slow-%d.test", i), 100))
			go f.look(manyImages(fmt.Sprint("team-", i), "slow.test", 100))
			go look(t, f.ForScans(), manyImages(fmt.Sprint("team-", i), fmt.Sprintf("slow-%d.test", i), 100))
		}
		synctest.Wait()
		start := time.Now()
		assert.Equal(t, verified, f.look(pod("team-1", signatures(app, keyOnly)))[0])
		assert.Zero(t, time.Since(start))
	})
}

type fullGate struct{}

func (fullGate) StandAside() error { return errors.New("no room") }

func TestOnlyALongWaitStandsAside(t *testing.T) {
	inBubble(t, Config{NoCache: true}, func(t *testing.T, f *fixture) {
		ctx := loop.WithHolder(t.Context(), fullGate{})
		f.answer = after(longWait / 2)
		assert.Equal(t, verified, lookUntil(ctx, t, f, pod("shop", signatures(app, keyOnly)))[0])
		f.answer = after(2 * longWait)
		_, err := f.Lookup(ctx, pod("shop", signatures(app, keyOnly)))
		assert.ErrorContains(t, err, "no room")
	})
}

func TestTooMuchContentIsAFailure(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.answer = always(protocol.Answer{Digest: strings.Repeat("a", maxBatchBytes/3)})
		var failures []string
		for _, answer := range f.look(manyImages("shop", "registry.example.com", 3)) {
			failures = append(failures, answer.Failure)
		}
		assert.Contains(t, failures, "what the registries hold about these images takes more than 32 MiB")
	})
}

func TestOtherQueriesAreAsWithoutAHost(t *testing.T) {
	_, err := New(Config{}).Lookup(t.Context(), engine.Query{Type: engine.QueryConfigMap})
	assert.ErrorIs(t, err, engine.ErrNoHost)
}
