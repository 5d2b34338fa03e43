package host

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

func TestAMovedTagIsResolvedAndVerifiedAgain(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		for _, digest := range []string{"sha256:1", "sha256:2"} {
			f.answer = always(protocol.Answer{Digest: digest})
			for _, ask := range []engine.ImageAsk{engine.AskDigest, engine.AskMetadata} {
				assert.Equal(t, digest, f.look(pod("shop", engine.ImageQuery{Ask: ask, Image: "registry.example.com/app:v1"}))[0].Digest)
			}
		}
		f.answer = always(verified)
		assert.Equal(t, verified, f.look(pod("shop", signatures(app, keyOnly)))[0])
		f.answer = always(protocol.Answer{Failure: "unsigned"})
		assert.Equal(t, "unsigned", f.look(pod("shop", signatures("registry.example.com/app@sha256:2", keyOnly)))[0].Failure)
	})
}

func TestStatementsVouchOnlyForTheSameQuestion(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.look(pod("shop", signatures(app, keyOnly)))
		f.answer = always(protocol.Answer{Failure: "asked again"})
		assert.Equal(t, verified, f.look(pod("bank", signatures(app, keyOnly), "pull"))[0], "whatever the Pod's Secrets are")
		assert.Empty(t, f.read)
		for name, change := range map[string]func(*engine.Query){
			"repository":  func(q *engine.Query) { q.Images[0].Image = "registry.example.com/other@sha256:1" },
			"attestor":    func(q *engine.Query) { q.Images[0].Attestor = `{"key":"B"}` },
			"ask":         func(q *engine.Query) { q.Images[0].Ask = engine.AskAttestations },
			"type":        func(q *engine.Query) { q.Images[0].AttestationType = "https://example.com/scan" },
			"credentials": func(q *engine.Query) { q.Images[0].Credentials = `{"allowInsecure":true}` },
			"namespace":   func(q *engine.Query) { q.Policy.Namespace = "shop" },
			"useCache":    func(q *engine.Query) { q.Images[0].SkipsCache = true },
		} {
			query := pod("shop", signatures(app, keyOnly))
			change(&query)
			assert.Equal(t, "asked again", f.look(query)[0].Failure, name)
		}
		time.Sleep(DefaultCacheTTL)
		assert.Equal(t, "asked again", f.look(pod("shop", signatures(app, keyOnly)))[0].Failure)
	})
}

func TestTheCacheCanBeOff(t *testing.T) {
	inBubble(t, Config{NoCache: true}, func(t *testing.T, f *fixture) {
		f.look(pod("shop", signatures(app, keyOnly)))
		f.look(pod("shop", signatures(app, keyOnly)))
		assert.Len(t, f.questions(), 2)
	})
}

func TestAKeyThatHasChangedStopsVouching(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.answer = func(_ context.Context, question protocol.Question) protocol.Answer {
			if question.Attestor.Key != "A" {
				return protocol.Answer{Failure: "foreign"}
			}
			return verified
		}
		later := func() protocol.Answer {
			time.Sleep(secretTTL)
			return f.look(pod("shop", signatures(app, `{"keySecret":{"name":"key"}}`)))[0]
		}
		f.stored["stile/key"] = keySecret("A")
		assert.Equal(t, verified, later())
		assert.Equal(t, verified, later())
		assert.Len(t, f.questions(), 1, "reading the same key again verifies nothing again")
		f.stored["stile/key"] = keySecret("B")
		assert.Equal(t, "foreign", later().Failure)
		delete(f.stored, "stile/key")
		assert.Contains(t, later().Error, "the Secret stile/key cannot be read")
	})
}

func TestMetadataIsOnlyForEqualCredentials(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.answer = func(_ context.Context, question protocol.Question) protocol.Answer {
			if question.DockerConfigs == nil {
				return protocol.Answer{Failure: "access is denied"}
			}
			return protocol.Answer{Digest: "sha256:1"}
		}
		metadata := engine.ImageQuery{Ask: engine.AskMetadata, Image: app}
		f.stored["shop/pull"] = pullSecret("shop")
		assert.Empty(t, f.look(pod("shop", metadata, "pull"))[0].Failure)
		assert.Empty(t, f.look(pod("shop", metadata, "pull"))[0].Failure)
		assert.Len(t, f.questions(), 1)
		assert.NotEmpty(t, f.look(pod("bank", metadata, "pull"))[0].Failure)
		assert.NotEmpty(t, f.look(pod("shop", metadata))[0].Failure)
		delete(f.stored, "shop/pull")
		time.Sleep(secretTTL)
		assert.NotEmpty(t, f.look(pod("shop", metadata, "pull"))[0].Failure)
	})
}

func TestAnUnsignedImageCausesNoStorm(t *testing.T) {
	for _, setback := range []protocol.Answer{{Failure: "unsigned"}, {Error: "HTTP 503"}} {
		inBubble(t, Config{}, func(t *testing.T, f *fixture) {
			f.answer = always(setback)
			for range 100 {
				assert.Equal(t, setback, f.look(pod("shop", signatures(app, keyOnly)))[0])
			}
			assert.Len(t, f.questions(), 1)
			f.look(pod("shop", signatures(app, keyOnly), "pull"))
			assert.Len(t, f.questions(), 2, "other credentials may fare better")
			f.answer = always(verified)
			time.Sleep(setbackTTL)
			assert.Equal(t, verified, f.look(pod("shop", signatures(app, keyOnly)))[0])
		})
	}
}

func TestATenantEvictsItsOwnEntriesFirst(t *testing.T) {
	const entries, bytes = 10, 100 << 10
	for _, size := range []int{0, 30 << 10} {
		kept := newCache[string, int](time.Hour, entries, bytes)
		kept.put("shop", "quiet", 1, 0)
		for i := range 100 {
			kept.put("noisy", strconv.Itoa(i), i, size)
		}
		assert.Contains(t, kept.entries, "quiet")
		assert.Contains(t, kept.entries, "99")
		assert.LessOrEqual(t, len(kept.entries), entries)
		assert.LessOrEqual(t, kept.bytes, bytes)
	}
}

func TestACachedBatchAllocatesOnlyItsList(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		f.stored["stile/key"] = keySecret("A")
		query := pod("shop", signatures(app, `{"keySecret":{"name":"key"}}`), "pull")
		f.look(query)
		reads := len(f.read)
		assert.LessOrEqual(t, testing.AllocsPerRun(100, func() { _, _ = f.Lookup(t.Context(), query) }), 2.0)
		assert.Len(t, f.read, reads)
		time.Sleep(2 * secretTTL)
		f.secrets.kept.mu.Lock()
		defer f.secrets.kept.mu.Unlock()
		assert.Empty(t, f.secrets.kept.entries, "no Secret stays in memory")
	})
}

func TestARecentAnswerReplacesTheOneThatWasKept(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f *fixture) {
		usual := engine.ImageQuery{Ask: engine.AskAttestations, Image: app, Attestor: keyOnly, AttestationType: "scan"}
		recent := usual
		recent.WantsRecent = true
		f.answer = always(verified)
		f.look(pod("shop", usual))
		f.look(pod("shop", recent))
		assert.Len(t, f.questions(), 1, "what was just fetched is recent")
		replaced := protocol.Answer{Statements: []json.RawMessage{[]byte(`{"n":2}`)}}
		f.answer = always(replaced)
		time.Sleep(setbackTTL + time.Second)
		assert.Equal(t, verified, f.look(pod("shop", usual))[0])
		assert.Equal(t, replaced, f.look(pod("shop", recent))[0])
		assert.Equal(t, replaced, f.look(pod("shop", usual))[0])
		assert.Len(t, f.questions(), 2)
	})
}
