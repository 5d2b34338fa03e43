package caller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATenantDoesNotInheritTheVerdictOfItsAddress(t *testing.T) {
	for name, pod := range map[string]string{"its address is stored": podIn("apps", ""), "it is not yet": ""} {
		inCluster(t, cluster{pod: podIn("kube-system", "")}, func(t *testing.T, f *fixture) {
			require.NoError(t, f.check(source))
			f.become(cluster{pod: pod, callsFrom: elsewhere})
			time.Sleep(time.Hour)
			assert.True(t, isStranger(f.check(source)), name)
		})
	}
}

func TestAProvenTunnelIsServedWhileChallengesFail(t *testing.T) {
	inCluster(t, cluster{pod: podIn("apps", ""), callsFrom: source}, func(t *testing.T, f *fixture) {
		require.NoError(t, f.check(source))
		f.become(cluster{pod: podIn("apps", "")})
		time.Sleep(time.Hour)
		assert.NoError(t, f.check(source))
	})
}

func TestATunnelIsNotRefusedForJoiningTheEndOfARound(t *testing.T) {
	inCluster(t, cluster{pod: podIn("apps", ""), callsFrom: source}, func(t *testing.T, f *fixture) {
		go func() { assert.True(t, isStranger(f.check("192.0.2.3"))) }()
		// Only the last tries of the stranger's round take another tunnel.
		time.Sleep(challengeTime*(triesPerRound/triesAtOnce-1) - time.Millisecond)
		f.become(cluster{pod: podIn("apps", ""), callsFrom: elsewhere})
		time.Sleep(2 * time.Millisecond)
		f.become(cluster{pod: podIn("apps", ""), callsFrom: source})
		assert.NoError(t, f.check(source))
	})
}
