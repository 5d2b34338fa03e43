//go:build e2e

package incluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	triggersPerClient = 4
	// pauseAfterFailure keeps an outage from using up the requests.
	pauseAfterFailure = 250 * time.Millisecond
)

type outcome string

const (
	wasStored       outcome = "stored"
	wasStoredUnseen outcome = "stored with no answer"
	wasRefused      outcome = "refused"
	hasFailed       outcome = "failed"
)

// modelRequest is one request, and what came of it.
type modelRequest struct {
	operation, user string
	// value is what the trigger is to hold, and old what it held. Each is "" for no trigger.
	value, old string
	isDenied   bool

	sent, answered string
	err            error
	outcome        outcome
}

// modelTrigger is what the model knows of one name.
type modelTrigger struct {
	trigger
	// value is "" while there is no such object.
	value      string
	lastUpdate string
	requests   []modelRequest
}

// modelClient makes requests one at a time, for triggers of its own. So it knows their order, and a read settles any doubt.
type modelClient struct {
	c        cluster
	other    *otherWebhook
	random   *rand.Rand
	triggers []*modelTrigger
	due      histories
}

func newModelClient(c cluster, other *otherWebhook, number int) *modelClient {
	m := &modelClient{c: c, other: other, random: rand.New(rand.NewPCG(*modelSeed, uint64(number))), due: histories{}}
	for i := range triggersPerClient {
		name := fmt.Sprintf("t%d-%d", number, i)
		require.NoError(c.t, trigger{modelTargets, name}.create(c.client, holding("none")))
		m.triggers = append(m.triggers, &modelTrigger{trigger: trigger{modelTriggers, name}, lastUpdate: "value=none"})
	}
	return m
}

func (m *modelClient) step() {
	g := m.triggers[m.random.IntN(len(m.triggers))]
	request := m.choose(g)
	request.sent = clock()
	request.err = m.send(g, request)
	request.answered = clock()
	request.outcome = m.settle(g, request)
	g.requests = append(g.requests, request)
	switch request.outcome {
	case wasStored, wasStoredUnseen:
		assert.False(m.c.t, request.isDenied, "a denied request was stored: %+v", request)
		m.store(g, request)
	case hasFailed:
		time.Sleep(pauseAfterFailure)
	case wasRefused:
	}
}

// choose always draws the same amount, so that a failed request does not shift the later choices.
func (m *modelClient) choose(g *modelTrigger) modelRequest {
	user, percent, isDenied, repeats := m.random.IntN(len(users)), m.random.IntN(100), m.random.IntN(100) < 15, m.random.IntN(2) == 0
	count := len(g.requests)
	request := modelRequest{operation: "UPDATE", user: userOf(user), value: fmt.Sprint("v", count), old: g.value, isDenied: isDenied}
	switch {
	case repeats && count > 0 && g.requests[count-1].isDenied:
		// Only the user, if anything, tells this request from the denied one.
		request.operation, request.value = g.requests[count-1].operation, g.requests[count-1].value
	case g.value == "" || percent < 5: // The creation of a name that is taken passes admission, and is then refused.
		request.operation = "CREATE"
	case percent < 25:
		request.operation, request.value = "DELETE", ""
	}
	return request
}

func (m *modelClient) send(g *modelTrigger, request modelRequest) error {
	client := m.c.client.As(request.user)
	send := func() error {
		switch request.operation {
		case "CREATE":
			return g.create(client, holding(request.value))
		case "UPDATE":
			return g.update(client, request.value)
		default:
			return g.remove(client)
		}
	}
	if request.isDenied {
		return m.other.denying(g.Name, send)
	}
	return send()
}

// settle reads the trigger after any error, since a request may be stored and its answer lost.
func (m *modelClient) settle(g *modelTrigger, request modelRequest) outcome {
	if request.err == nil {
		return wasStored
	}
	value, err := m.read(g)
	switch {
	case !assert.NoError(m.c.t, err):
		return hasFailed
	case value == request.value:
		return wasStoredUnseen
	case !assert.Equal(m.c.t, request.old, value, "%s after %+v", g.Name, request):
		return hasFailed
	case strings.Contains(request.err.Error(), otherDenial) || strings.Contains(request.err.Error(), "already exists"):
		return wasRefused
	default:
		return hasFailed
	}
}

// read returns the stored value. It outlasts a restart of the API server.
func (m *modelClient) read(g *modelTrigger) (string, error) {
	for deadline := time.Now().Add(longestStandstill); ; time.Sleep(pauseAfterFailure) {
		var object struct{ Data map[string]string }
		err := m.c.client.Get(background, g.path(), &object)
		if kube.IsAbsent(err) {
			return "", nil
		}
		if err == nil || time.Now().After(deadline) {
			return object.Data["value"], err
		}
	}
}

// store is the model: what a stored request does to its trigger, and the work that it is due.
func (m *modelClient) store(g *modelTrigger, request modelRequest) {
	g.value = request.value
	name, old := request.value, request.old
	switch request.operation {
	case "CREATE":
		old = "none"
	case "UPDATE":
		g.lastUpdate = mutatedBy(request.user, request.value)
	case "DELETE":
		name = request.old + ".deleted"
	}
	m.due[g.Name+"."+name+"."+request.user] = []string{madeBy(request.user, old)}
}

// requestsAround lists the requests near the first that wrote a value, or the last ones if none did.
func (g *modelTrigger) requestsAround(value string) string {
	const before, after = 3, 7
	at := slices.IndexFunc(g.requests, func(request modelRequest) bool { return request.value == value })
	if value == "" || at < 0 {
		at = max(0, len(g.requests)-after)
	}
	var text strings.Builder
	for _, r := range g.requests[max(0, at-before):min(len(g.requests), at+after)] {
		fmt.Fprintf(&text, "\t%s to %s: %s %s from %q to %q by %s: %s (%v)\n", r.sent, r.answered, r.operation, g.Name, r.old, r.value, r.user, r.outcome, r.err)
	}
	return text.String()
}
