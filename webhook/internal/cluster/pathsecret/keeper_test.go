package pathsecret

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Replicas of two releases must derive the same values, which are HMAC-SHA256 of "path" and "replicas".
func TestAStoredSecretOfVersion1KeepsItsPathAndPassword(t *testing.T) {
	withKeeper(t, func(t *testing.T, f *fixture) {
		stored, err := os.ReadFile("testdata/secret-v1.json")
		require.NoError(t, err)
		f.put(secrets, string(stored))
		assert.True(t, f.takes("/secret-729403a2bac0a91afcefddcdec5fd16c"))
		assert.Equal(t, []string{"9fa8c3d5b8d01c872c0cbefae31843ca"}, f.Passwords())
	})
}

func TestOnlyTheWholeSecretIsTaken(t *testing.T) {
	withKeeper(t, func(t *testing.T, f *fixture) {
		assert.False(t, f.takes(open), "a new installation")
		f.store(first, format)
		prefix := first.prefix()
		assert.True(t, f.takes(prefix))
		for _, path := range []string{"", "/validate", prefix[:len(prefix)-1], second.prefix() + "/validate", "/validate" + prefix, marker + first.password()} {
			_, ok := f.Strip(path)
			assert.False(t, ok, path)
		}
	})
}

func TestAnOldPathLastsUntilTheOverlapAfterItsLastWebhook(t *testing.T) {
	withKeeper(t, func(t *testing.T, f *fixture) {
		f.store(first, format)
		f.register(validating, first.prefix())
		f.register(mutating, first.prefix())
		f.store(second, format)
		newest, registered := f.Prefixes()
		assert.Equal(t, []string{second.prefix(), first.prefix()}, []string{newest, registered})
		assert.Equal(t, []string{second.password(), first.password()}, f.Passwords())
		assert.True(t, f.takes(second.prefix()), "before it is registered")

		f.register(validating, second.prefix())
		_, registered = f.Prefixes()
		assert.Equal(t, second.prefix(), registered)
		time.Sleep(2 * overlap)
		assert.True(t, f.takes(first.prefix()), "one configuration still has it")

		f.register(mutating, second.prefix())
		time.Sleep(overlap - time.Second)
		f.register(mutating, second.prefix(), second.prefix())
		assert.True(t, f.takes(first.prefix()))
		time.Sleep(time.Second)
		assert.False(t, f.takes(first.prefix()), "a later change must not prolong the overlap")
		assert.True(t, f.takes(second.prefix()))
	})
}

func TestPathsAreOpenOnlyWhileAnOlderReleaseIsRegistered(t *testing.T) {
	withKeeper(t, func(t *testing.T, f *fixture) {
		f.register(validating, open, open)
		f.store(first, format)
		assert.True(t, f.IsOpen())
		assert.True(t, f.takes(open))
		assert.True(t, f.takes(first.prefix()), "the open prefix must not hide the secret one")

		f.register(validating, first.prefix(), first.prefix())
		assert.False(t, f.IsOpen())
		assert.True(t, f.takes(open), "an API server may lag")
		time.Sleep(overlap)
		assert.False(t, f.takes(open))
	})
}

func TestWhatDoesNotOpenThePaths(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"one edited webhook":     func(f *fixture) { f.register(validating, first.prefix(), open) },
		"an empty configuration": func(f *fixture) { f.register(mutating) },
		"a deleted one":          func(f *fixture) { f.delete(validating) },
		"another installation's": func(f *fixture) {
			f.put(mutating, `{"metadata": {"name": "mutating", "resourceVersion": "9", "labels": {"owner": "other"}},
				"webhooks": [{"clientConfig": {"url": "https://other/mutate"}}]}`)
		},
	} {
		withKeeper(t, func(t *testing.T, f *fixture) {
			f.store(first, format)
			f.register(validating, first.prefix())
			change(f)
			assert.False(t, f.IsOpen(), name)
			assert.False(t, f.takes(open), name)
			assert.True(t, f.takes(first.prefix()), name)
		})
	}
}

func TestALostSecretBreaksNothingAndIsMadeAgain(t *testing.T) {
	for method, lose := range map[string]func(*fixture){
		"POST": func(f *fixture) { f.delete(secrets) },
		"PUT":  func(f *fixture) { f.store(key("short"), format) },
	} {
		withKeeper(t, func(t *testing.T, f *fixture) {
			f.store(first, format)
			lose(f)
			time.Sleep(2 * overlap)
			assert.True(t, f.takes(first.prefix()))
			assert.Equal(t, []string{first.password()}, f.Passwords())

			go f.Lead(t.Context())
			writes := f.writesAfter(time.Second)
			require.NotEmpty(t, writes)
			assert.Equal(t, method, writes[0].method)
			assert.Len(t, writes[0].secret.Data.Key, keyBytes)
			assert.Equal(t, "1", writes[0].secret.Meta.Annotations["stile-policy.io/format"])
		})
	}
}

func TestTheKeyIsRotatedAfterADay(t *testing.T) {
	withKeeper(t, func(t *testing.T, f *fixture) {
		f.store(first, format)
		f.register(validating, first.prefix())
		go f.Lead(t.Context())
		assert.Empty(t, f.writesAfter(24*time.Hour-time.Second))
		writes := f.writesAfter(time.Second)
		require.Len(t, writes, 1)
		next := writes[0].secret
		assert.Equal(t, "PUT", writes[0].method)
		assert.Equal(t, "1", next.Meta.ResourceVersion, "another leader's write must conflict")
		assert.Equal(t, "2000-01-02T00:00:00Z", next.Meta.Annotations[rotatedAnnotation])
		assert.Len(t, next.Data.Key, keyBytes)
		assert.NotEqual(t, first, next.Data.Key)
	})
}

func TestWhenTheSecretIsLeftAlone(t *testing.T) {
	for name, arrange := range map[string]func(*fixture){
		"its path is not registered":    func(f *fixture) { f.store(second, format) },
		"its path is partly registered": func(f *fixture) { f.store(first, format); f.register(mutating, second.prefix()) },
		"it is the operator's own":      func(f *fixture) { f.store(first, "") },
		"it is a later release's":       func(f *fixture) { f.store(nil, "2") },
	} {
		withKeeper(t, func(t *testing.T, f *fixture) {
			f.register(validating, first.prefix())
			arrange(f)
			go f.Lead(t.Context())
			assert.Empty(t, f.writesAfter(lifetime+2*time.Hour), name)
		})
	}
}

func TestRedactHidesEverySecret(t *testing.T) {
	text := `Post "https://stile` + first.prefix() + `/validate": then ` + second.prefix() + ", in /secret-store"
	assert.Equal(t, `Post "https://stile/secret-HIDDEN/validate": then /secret-HIDDEN, in /secret-store`, Redact(text))
}
