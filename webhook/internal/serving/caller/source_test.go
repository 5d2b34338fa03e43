package caller

import (
	"errors"
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

func isStranger(err error) bool {
	_, is := errors.AsType[*server.Stranger](err)
	return is
}

func TestWhoIsServed(t *testing.T) {
	for name, c := range map[string]cluster{
		"an allowed address":                {allowed: []string{source}, isDown: true},
		"an allowed range":                  {allowed: []string{"192.0.2.0/28"}, isDown: true},
		"a listed API server":               {apiServer: source},
		"a Pod in kube-system":              {pod: podIn("kube-system", "")},
		"a Pod on its node's network":       {pod: podIn("apps", `"hostNetwork": true`)},
		"a Pod of an allowed namespace":     {pod: podIn("apps", ""), allowed: []string{"namespace/apps"}},
		"an APIService's Pod, by selector":  {pod: podIn("apps", ""), isAggregated: true, selector: `"app": "api"`},
		"an APIService's Pod, by endpoints": {pod: podIn("apps", ""), isAggregated: true, behindService: source},
		"a NAT":                             {callsFrom: source},
		"a tunnel's Pod":                    {pod: podIn("apps", ""), callsFrom: source},
		"a NAT, during an upgrade":          {isOlderRelease: true},
	} {
		inCluster(t, c, func(t *testing.T, f *fixture) { assert.NoError(t, f.check(source), name) })
	}
}

func TestWhoIsRefusedAndWithWhatRemedy(t *testing.T) {
	for name, test := range map[string]struct {
		cluster
		allow string
	}{
		"a stranger":                  {cluster{apiServer: elsewhere, allowed: []string{elsewhere}}, source},
		"a Pod that has succeeded":    {cluster{pod: podIn("kube-system", ""), phase: "Succeeded"}, source},
		"a Pod that has failed":       {cluster{pod: podIn("kube-system", ""), phase: "Failed"}, source},
		"a tenant":                    {cluster{pod: podIn("apps", ""), allowed: []string{"namespace/tunnel"}}, "namespace/apps"},
		"a tenant, during an upgrade": {cluster{pod: podIn("apps", ""), isOlderRelease: true}, "namespace/apps"},
		"one of two Pods":             {cluster{pod: podIn("kube-system", "") + "," + podIn("apps", "")}, "namespace/apps"},
		"a plain Service's Pod":       {cluster{pod: podIn("apps", ""), selector: `"app": "api"`}, "namespace/apps"},
		"a Pod that is not selected":  {cluster{pod: podIn("apps", ""), isAggregated: true, selector: `"app": "other"`}, "namespace/apps"},
		"a Pod that is no endpoint":   {cluster{pod: podIn("apps", ""), isAggregated: true, behindService: elsewhere}, "namespace/apps"},
		"the same labels elsewhere":   {cluster{pod: podIn("shop", ""), isAggregated: true, selector: `"app": "api"`}, "namespace/shop"},
	} {
		test.callsFrom = elsewhere
		inCluster(t, test.cluster, func(t *testing.T, f *fixture) {
			var stranger *server.Stranger
			require.ErrorAs(t, f.check(source), &stranger, name)
			assert.Equal(t, server.ByAddress, stranger.Check, name)
			assert.Contains(t, stranger.Remedy, "--allow-caller "+test.allow, name)
		})
	}
}

func TestWithoutAnAnswerOnlyAKnownSourceIsServed(t *testing.T) {
	for name, outage := range map[string]cluster{"down": {isDown: true}, "stalled": {isStalled: true}, "no challenge returns": {}} {
		inCluster(t, cluster{callsFrom: source}, func(t *testing.T, f *fixture) {
			require.NoError(t, f.check(source))
			require.True(t, isStranger(f.check(elsewhere)))
			f.become(outage)
			time.Sleep(provenFor)

			asked := time.Now()
			assert.NoError(t, f.check(source), name)
			assert.LessOrEqual(t, time.Since(asked), recheckTimeout, name)
			for _, other := range []string{elsewhere, "192.0.2.3"} {
				err := f.check(other)
				assert.Error(t, err, name)
				assert.False(t, isStranger(err), "%s: it is to be asked to try again", name)
			}
		})
	}
}

func TestABurstOfConnectionsSharesOneVerdict(t *testing.T) {
	inCluster(t, cluster{apiServer: source}, func(t *testing.T, f *fixture) {
		require.NoError(t, f.check(source))
		calls := f.callCount()
		f.become(cluster{isStalled: true})
		require.NoError(t, f.check(source))
		assert.Equal(t, calls, f.callCount())

		time.Sleep(servedFor)
		var burst sync.WaitGroup
		for range 50 {
			burst.Go(func() { assert.NoError(t, f.check(source)) })
		}
		burst.Wait()
		assert.Equal(t, calls+1, f.callCount())
	})
}

func TestARefusalIsSoonForgotten(t *testing.T) {
	inCluster(t, cluster{callsFrom: elsewhere}, func(t *testing.T, f *fixture) {
		require.True(t, isStranger(f.check(source)))
		f.become(cluster{apiServer: source})
		assert.True(t, isStranger(f.check(source)))
		time.Sleep(refusedFor)
		assert.NoError(t, f.check(source))
	})
}

func TestAnOldProofDoesNotHoldAgainstAPod(t *testing.T) {
	inCluster(t, cluster{callsFrom: source}, func(t *testing.T, f *fixture) {
		require.True(t, isStranger(f.check(elsewhere)))
		require.True(t, f.challenge.HasProven(netip.MustParseAddr(source)))
		f.become(cluster{pod: podIn("apps", ""), callsFrom: elsewhere})
		time.Sleep(time.Minute)
		assert.True(t, isStranger(f.check(source)))
	})
}

func TestAChallengeProvesOneAddressForADay(t *testing.T) {
	inCluster(t, cluster{callsFrom: source}, func(t *testing.T, f *fixture) {
		assert.Equal(t, http.StatusTooManyRequests, f.bringBack("challenge-invented", eavesdropper).Code)
		require.NoError(t, f.check(source))
		assert.True(t, f.challenge.HasProven(netip.MustParseAddr(source)))
		assert.False(t, f.challenge.HasProven(netip.MustParseAddr(eavesdropper)))
		assert.Empty(t, f.challenge.pending)
		time.Sleep(24 * time.Hour)
		assert.False(t, f.challenge.HasProven(netip.MustParseAddr(source)))
	})
}

func TestStrangersCannotFillTheTableOrPushOutAnAPIServer(t *testing.T) {
	inCluster(t, cluster{apiServer: source}, func(t *testing.T, f *fixture) {
		require.NoError(t, f.check(source))
		f.become(cluster{isDown: true})
		address := netip.MustParseAddr("2001:db8::")
		fill := func(refusal *server.Stranger) {
			for range 2 * maxSources {
				address = address.Next()
				f.remember(address, verdict{refusal: refusal})
			}
			assert.LessOrEqual(t, len(f.verdicts), maxSources)
		}
		fill(new(server.Stranger))
		assert.NoError(t, f.check(source))
		fill(nil)
	})
}
