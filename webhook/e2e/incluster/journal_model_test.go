//go:build e2e

package incluster

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	modelSeed     = flag.Uint64("seed", 1, "the seed of TestWorkFollowsTheModel")
	modelRequests = flag.Int("requests", 360, "the number of requests in TestWorkFollowsTheModel")
)

const (
	modelClients = 12
	// requestsPerFault is the length of a phase of a long run. A short run has one phase for each fault.
	requestsPerFault = 1000

	modelTriggers = "model"
	// modelTargets has a ConfigMap for each trigger's name, which holds its last stored update.
	modelTargets = "model-last"
)

type fault string

const (
	killedLeader       fault = "the leader is killed"
	killedFollower     fault = "a follower is killed"
	restartedAPIServer fault = "the API server is restarted"
)

// TestWorkFollowsTheModel checks that each stored request gets its work and that no other does, whatever dies.
// The seed decides the requests and the faults. Which requests a fault makes fail is left to chance.
func TestWorkFollowsTheModel(t *testing.T) {
	t.Parallel()
	p := newPair(t, "--write-budget", "1000", "--reports", "none")
	for _, name := range []string{modelTriggers, madeFor(modelTriggers), modelTargets} {
		p.mustApply(namespace(name, "none"))
	}
	other := p.newOtherWebhook(modelTriggers)
	clients := make([]*modelClient, modelClients)
	for i := range clients {
		clients[i] = newModelClient(p.cluster, other, i)
	}
	p.enforceAll(
		policy("writes", "", generatingFor(modelTriggers, "CREATE, UPDATE", "{{request.name}}."+theValue+"."+theUser)),
		policy("deletions", "", generatingFor(modelTriggers, "DELETE", "{{request.name}}."+theOldValue+".deleted."+theUser)),
		policy("last", "", mutatingFor(modelTriggers, modelTargets)),
	)
	made, targets := p.logWrites(configMapsIn(madeFor(modelTriggers))), p.logWrites(configMapsIn(modelTargets))

	faults := chooseFaults(*modelRequests / requestsPerFault)
	perPhase := len(faults) * modelClients
	for _, each := range faults {
		p.sendThrough(each, clients, (*modelRequests+perPhase-1)/perPhase)
	}
	t.Logf("%s: the last request is answered", clock())
	p.awaitEmptyJournal()
	t.Logf("%s: the journal is empty", clock())
	checkModel(t, clients, made.all(), targets.all())
}

func clock() string { return time.Now().Format("15:04:05.000") }

// chooseFaults returns at least count faults, with each kind among every three.
func chooseFaults(count int) (faults []fault) {
	random := rand.New(rand.NewPCG(*modelSeed, modelClients))
	kinds := []fault{killedLeader, killedFollower, restartedAPIServer}
	for len(faults) < max(count, 1) {
		for _, i := range random.Perm(len(kinds)) {
			faults = append(faults, kinds[i])
		}
	}
	return faults
}

// sendThrough has each client make count requests, and brings a fault about when the first is halfway.
func (p *pair) sendThrough(what fault, clients []*modelClient, count int) {
	victim := 0
	if what == killedLeader {
		victim = p.leader()
	} else if p.replicas[0].count("stile_leader") == 1 {
		victim = 1
	}
	halfway := make(chan struct{})
	reachHalfway := sync.OnceFunc(func() { close(halfway) })
	var group sync.WaitGroup
	defer group.Wait()
	for _, client := range clients {
		group.Go(func() {
			for i := range count {
				if i == count/2 {
					reachHalfway()
				}
				client.step()
			}
		})
	}
	<-halfway
	p.t.Logf("%s: %s", clock(), what)
	if what == restartedAPIServer {
		require.NoError(p.t, p.plane.Restart())
		return
	}
	p.kill(victim)
	p.replace(victim)
}

func checkModel(t *testing.T, clients []*modelClient, made, targets histories) {
	wantMade, wantLast, gotLast := histories{}, histories{}, histories{}
	byName, outcomes, sent := map[string]*modelTrigger{}, map[outcome]int{}, 0
	for _, client := range clients {
		maps.Copy(wantMade, client.due)
		for _, each := range client.triggers {
			byName[each.Name], wantLast[each.Name] = each, []string{each.lastUpdate}
			for _, request := range each.requests {
				outcomes[request.outcome]++
			}
			sent += len(each.requests)
		}
	}
	for name, history := range targets {
		gotLast[name] = history[len(history)-1:]
	}
	t.Logf("the seed %d gave %d requests: %v", *modelSeed, sent, outcomes)
	assert.Greater(t, outcomes[wasStored], sent/3, "too few requests were stored to show anything")
	assert.Positive(t, outcomes[wasRefused])

	explain := func(name string) string {
		triggerName, rest, _ := strings.Cut(name, ".")
		value, _, _ := strings.Cut(rest, ".")
		if each := byName[triggerName]; each != nil {
			return each.requestsAround(value)
		}
		return ""
	}
	wantMade.check(t, made, explain)
	wantLast.check(t, gotLast, func(name string) string {
		history := targets[name]
		return fmt.Sprintf("\tits last writes: %q\n%s", history[max(0, len(history)-5):], explain(name))
	})
}
