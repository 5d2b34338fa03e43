package manager

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// attempt is a request for the Service web that the replica has reviewed, and the API server has not yet stored.
type attempt struct {
	r          *replica
	object     object
	unrecorded *server.Unrecorded
}

func (a attempt) store() {
	require.Nil(a.r.t, a.unrecorded)
	a.r.do(func() {
		if a.object == nil {
			a.r.remove(addressOf(trigger))
		} else {
			a.r.store(addressOf(trigger), a.object)
		}
	})
}

func (r *replica) members(user, operation string, next object) string {
	text, _ := json.Marshal(next)
	return fmt.Sprintf(`"userInfo": {"username": %q}, "operation": %q, "object": %s, "oldObject": %s`, user, operation, text, r.text(trigger))
}

func (r *replica) tryCreate(user, value string) attempt {
	r.uids++
	next := object{"apiVersion": "v1", "kind": "Service", "value": value, "metadata": object{
		"name": "web", "namespace": "shop", "uid": fmt.Sprint("web-", r.uids), "labels": object{"wanted": "yes"},
	}}
	return attempt{r, next, r.review(r.members(user, "CREATE", next))}
}

// tryUpdate goes by the webhook that marks, unless the replica's is down.
func (r *replica) tryUpdate(user, value string) attempt {
	next := r.get(trigger)
	next["value"] = value
	var request engine.Request
	body := r.reviewOf(r.members(user, "UPDATE", next))
	require.NoError(r.t, request.ParseReview(body))
	if patch := r.manager.Recorder().Mark(&request, body, engine.Options{}); patch != nil && !r.marksNothing {
		var operations []struct{ Value object }
		require.NoError(r.t, json.Unmarshal(patch, &operations))
		metadata(next)["managedFields"] = []any{operations[len(operations)-1].Value}
	}
	return attempt{r, next, r.review(r.members(user, "UPDATE", next))}
}

func (r *replica) tryDelete(user string) attempt {
	return attempt{r, nil, r.review(r.members(user, "DELETE", nil))}
}

// names lists the objects of a resource in a namespace that keep accepts.
func (r *replica) names(namespace, resource string, keep func(object) bool) (names []string) {
	r.do(func() {
		for at, o := range r.objects {
			if at.namespace == namespace && at.resource == resource && keep(o) {
				names = append(names, at.name)
			}
		}
	})
	slices.Sort(names)
	return names
}

func (r *replica) configMaps() []string {
	return r.names("shop", "configmaps", func(object) bool { return true })
}

// stored lists Stile's Secrets for one use, but for the checkpoint.
func (r *replica) stored(use string) []string {
	return r.names("stile", "secrets", func(o object) bool {
		return metadata(o)["labels"].(object)["stile-policy.io/store"] == use && metadata(o)["name"] != "stile-journal-progress"
	})
}

// writesTo counts the writes to the objects of a resource in a namespace.
func (r *replica) writesTo(namespace, resource string) (count int) {
	r.do(func() {
		for _, change := range r.history {
			if change.at.namespace == namespace && change.at.resource == resource {
				count++
			}
		}
	})
	return count
}

// failures is what the statuses would say.
func (r *replica) failures() (messages []string) {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	go r.manager.FollowFailures(ctx, func(failures map[engine.PolicyID]string) { messages = slices.Collect(maps.Values(failures)) })
	synctest.Wait()
	return messages
}
