package manager

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func noise(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

func TestARequestOfMegabytesIsKeptInParts(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		large := noise(1 << 20)
		r.put(clusterPolicy, byUser(""))
		r.put(trigger, strings.Replace(selected, "{", `{"value": "`+large+`", `, 1))
		lead := r.follow(r.stop())
		r.tryUpdate("bob", large+"x").store()
		require.Len(t, r.stored("part"), 2)
		lead()
		r.during(func() { r.delete(ofBob) })
		assert.True(t, r.value(ofBob) == large)
		r.delete(trigger)
		assert.Empty(t, r.stored("part"))
	})
}

func TestOneNamespaceFillsHalfOfTheJournal(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, receipts)
		r.follow(r.stop())
		const creation = `"operation": "CREATE", "object": {"metadata": {"uid": "a"}}`
		for range 39 {
			var clients sync.WaitGroup
			for range 250 {
				clients.Go(func() { assert.Nil(t, r.review(creation)) })
			}
			clients.Wait()
			time.Sleep(time.Second)
		}
		r.stop()
		r.follow("")
		for range 250 {
			require.Nil(t, r.review(creation))
			time.Sleep(time.Millisecond)
		}
		unrecorded := r.review(creation)
		require.NotNil(t, unrecorded)
		assert.Contains(t, unrecorded.Message, "too many of this namespace's requests are waiting")
		r.namespace = "bank"
		assert.Nil(t, r.review(creation))
	})
}

func TestAFinishedRequestDoesNotStayForTheSakeOfItsBatch(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, byValue)
		r.put(trigger, selected)
		r.do(func() { r.latency = 5 * time.Millisecond })
		creation := fmt.Sprintf(`"userInfo": {"username": "ann"}, "operation": "CREATE", "object": {"value": "closed", "metadata": {"uid": "%s"}}`, metadata(r.get(trigger))["uid"])
		var clients sync.WaitGroup
		for i := range 13 {
			clients.Go(func() {
				time.Sleep(time.Duration(min(i, 1)) * time.Millisecond) // The first is written alone, and the rest together.
				r.review(strings.Replace(creation, "uid-", map[bool]string{true: "uid-", false: "refused-"}[i == 10], 1))
			})
		}
		clients.Wait()
		summary := func() any {
			require.Len(t, r.stored("journal"), 1)
			return metadata(r.get("/api/v1/namespaces/stile/secrets/" + r.stored("journal")[0]))["annotations"].(object)["stile-policy.io/summary"]
		}
		time.Sleep(90 * time.Second)
		require.Regexp(t, `"requests":1[23],`, summary())
		time.Sleep(5 * time.Minute)
		assert.Contains(t, summary(), `"requests":1,`)
		r.during(func() {
			r.put("/api/v1/namespaces/closed", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {}}`)
		})
		assert.Equal(t, "made", r.value("/api/v1/namespaces/closed/configmaps/ann"))
		assert.Empty(t, r.stored("journal"))
	})
}

func TestASecretOfALaterVersionIsLeftAsItIs(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, receipts)
		lead := r.follow(r.stop())
		r.tryCreate("ann", "1").store()
		later := r.stored("journal")
		r.edit("/api/v1/namespaces/stile/secrets/"+later[0], func(o object) { metadata(o)["annotations"].(object)["stile-policy.io/version"] = "2" })
		r.tryUpdate("bob", "2").store()
		lead()
		assert.Equal(t, []string{"bob-update-2"}, r.configMaps())
		assert.Equal(t, later, r.stored("journal"))
	})
}
