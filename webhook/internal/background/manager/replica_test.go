package manager

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// replica is a manager that leads in a cluster of its own, on a fake clock.
type replica struct {
	*cluster
	t       *testing.T
	manager *Manager
	// stop ends the replica, and returns what it leaves on the Lease.
	stop func() (progress string)
	uids int
	// namespace, if set, is that of the reviews.
	namespace string
	// marksNothing stands for a webhook that has failed open.
	marksNothing bool
	// groups and reportAPI are the flags of the next start.
	groups    policygroup.Choice
	reportAPI policyreport.API
}

func withReplica(t *testing.T, test func(*testing.T, *replica)) {
	synctest.Test(t, func(t *testing.T) {
		r := &replica{cluster: &cluster{objects: map[address]object{}, changed: make(chan struct{})}, t: t}
		r.put("/api/v1/namespaces/shop", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {}}`)
		r.start("")
		test(t, r)
		r.stop()
	})
}

func (r *replica) start(progress string) { r.follow(progress)() }

// follow starts a replica that serves, and returns the function that makes it lead.
func (r *replica) follow(progress string) (lead func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	client, log := r.connect(r.t), slog.New(slog.DiscardHandler)
	discovery := kube.NewDiscovery(client)
	_, err := discovery.Refresh(ctx)
	require.NoError(r.t, err)
	var m *Manager
	source := &settings.Source{Client: client, ConfigMap: kube.Key{Namespace: "stile", Name: "stile"}, Changed: func() {}, Log: log}
	policies := store.New(store.Config{
		Client: client, Groups: r.groups, ExceptionNamespaces: []string{"*"}, RequirementsChanged: func() {}, RecordChanged: func(engine.PolicyID) {}, Log: log,
		Replaced: func(id engine.PolicyID, old, next *engine.Policy) { m.Replaced(id, old, next) },
	})
	m = New(Config{
		Options: Options{WritesPerSecond: 50, Reports: ReportAll, ReportAPI: r.reportAPI, ReportMinAge: time.Second, ScanInterval: time.Hour, Events: true},
		Client:  client, Discovery: discovery, Policies: policies, Settings: source.Current, NeedsChanged: func(engine.PolicyID) {},
		Host:    lookup.New(ctx, lookup.Config{Client: client, Discovery: discovery, Log: log}),
		MarkKey: func() string { return "key" }, Name: "stile", Namespace: "stile", Metrics: metrics.New(), Log: log, maxTasks: 100,
	})
	go together(ctx, source.Run, policies.Run, m.Run)
	settle()
	r.manager = m
	r.stop = func() string {
		progress := cmp.Or(m.Progress(), progress)
		cancel()
		settle()
		return progress
	}
	return func() {
		go m.FollowRights(ctx, func() {})()
		go m.Lead(ctx, progress)
		settle()
	}
}

// settle lets all the work be done that is not waiting for a long retry.
func settle() {
	time.Sleep(20 * time.Second)
	synctest.Wait()
}

func (r *replica) put(path, text string) {
	var o object
	require.NoError(r.t, json.Unmarshal([]byte(text), &o))
	r.do(func() {
		if o["spec"] != nil {
			metadata(o)["generation"] = len(r.history)
			o["status"] = object{"conditions": []object{{"type": "Ready", "status": "True", "observedGeneration": len(r.history)}}}
		}
		r.store(addressOf(path), o)
	})
	settle()
}

// edit changes a copy of an object, and stores that.
func (r *replica) edit(path string, change func(object)) {
	o := r.get(path)
	require.NotNil(r.t, o, path)
	change(o)
	r.do(func() { r.store(addressOf(path), o) })
	settle()
}

func (r *replica) delete(path string) {
	r.do(func() { r.remove(addressOf(path)) })
	settle()
}

// get gives a copy, or nil.
func (r *replica) get(path string) (o object) {
	require.NoError(r.t, json.Unmarshal(r.text(path), &o))
	return o
}

func (r *replica) text(path string) (text []byte) {
	r.do(func() { text, _ = json.Marshal(r.objects[addressOf(path)]) })
	return text
}

// value is the entry "key" of a ConfigMap or a Secret, or nil if there is no such object.
func (r *replica) value(path string) any {
	data, _ := r.get(path)["data"].(object)
	return data["key"]
}

// events lists the reason and the message of each Event.
func (r *replica) events() (text string) {
	r.do(func() {
		for at, o := range r.objects {
			if at.resource == "events" {
				text += fmt.Sprintf("%s: %s\n", o["reason"], o["message"])
			}
		}
	})
	return text
}

func (r *replica) reviewOf(members string) []byte {
	return []byte(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "namespace": "` + cmp.Or(r.namespace, "shop") + `", "name": "web",
		"kind": {"version": "v1", "kind": "Service"}, "resource": {"version": "v1", "resource": "services"}, ` + members + `}}`)
}

// review has the replica validate a request for the Service web, as the server does.
func (r *replica) review(members string) (unrecorded *server.Unrecorded) {
	body := r.reviewOf(members)
	d := server.Decision{Phase: server.Validating, Review: body, Request: new(engine.Request), Result: new(engine.Result)}
	require.NoError(r.t, d.Request.ParseReview(body))
	r.manager.env.Policies.Current().All.Validate(r.t.Context(), d.Request, engine.Options{}, d.Result)
	for _, result := range d.Result.Rules() {
		d.HasFailures = d.HasFailures || result.Status == engine.StatusFail
		if result.Denies {
			d.Outcome = server.Denied
		}
	}
	if d.Outcome == server.Allowed {
		unrecorded = r.manager.Recorder().Record(r.t.Context(), d.Request, body, engine.Options{})
	}
	r.manager.Decided(d)
	return unrecorded
}
