package policyreport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// maxResultBytes keeps a report well inside what etcd stores.
const maxResultBytes = 768 << 10

// document is one object's report, which has the same fields in either API.
type document struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Meta       kube.Meta      `json:"metadata"`
	Scope      kube.Reference `json:"scope"`
	Summary    map[string]int `json:"summary"`
	Results    []Entry        `json:"results"`
}

// save makes an object's report hold what a scan found, with the results that only requests gave.
func (r *Reporter) save(ctx context.Context, u update, scanned []Entry) error {
	home, leftovers, err := r.locate(ctx, u)
	if err != nil {
		return err
	}
	var moved []Entry
	for i := range leftovers {
		moved = overlay(moved, leftovers[i].Results)
	}
	err = r.write(ctx, home, u.object, moved, overlay(u.noted, scanned))
	if errors.Is(err, errNameTaken) {
		return nil // The leftovers stay, since their results have nowhere to go.
	}
	if err != nil {
		return err
	}
	return r.deleteLeftovers(ctx, leftovers)
}

// locate gives the form of an object's report, and the reports that it has in others.
func (r *Reporter) locate(ctx context.Context, u update) (home form, leftovers []leftoverReport, err error) {
	home, err = r.home(ctx)
	if err == nil && u.hasLeftovers && r.scanner.Load() != nil { // Only the leader moves reports.
		leftovers = r.readLeftovers(ctx, home, u.object)
	}
	return home, leftovers, err
}

var errNameTaken = errors.New("a report that is not Stile's has the name")

// write lays fresh results over those of the report, and those over the ones that are moved from another.
func (r *Reporter) write(ctx context.Context, home form, object kube.Reference, moved, fresh []Entry) error {
	resource, kind := home.api.resource(object.Namespace != "")
	d := document{Meta: kube.Meta{Namespace: object.Namespace, Name: home.name(object.UID)}}
	err := r.env.Client.Get(ctx, resource.Path(object.Namespace, d.Meta.Name), &d)
	exists := err == nil
	if !exists && !kube.IsAbsent(err) {
		return err
	}
	if exists && !home.fits(&d.Meta, d.Scope.UID) {
		return errNameTaken
	}
	before, known := d.Results, overlay(moved, d.Results)
	d.Results, d.Summary = fit(r.wanted(overlay(r.stillNoted(known), fresh)))
	r.count(object, d.Results)
	switch {
	case digestOf(d.Results...) == digestOf(before...):
		return nil
	case len(d.Results) == 0:
		return r.env.Client.DeleteExactly(ctx, resource, &d.Meta, "")
	}
	news := stamp(d.Results, known)
	d.APIVersion, d.Kind, d.Scope = resource.APIVersion(), kind, object
	d.Meta.Labels = kube.With(d.Meta.Labels, work.ManagedByLabel, home.managedBy())
	d.Meta.OwnerReferences = []kube.Owner{{APIVersion: object.APIVersion, Kind: object.Kind, Name: object.Name, UID: object.UID}}
	method, name := http.MethodPost, ""
	if exists {
		method, name = http.MethodPut, d.Meta.Name
	}
	if err := r.env.Client.Send(ctx, method, resource.Path(object.Namespace, name), d, nil); err != nil {
		return err
	}
	r.announce(object, news)
	return nil
}

// remove deletes the reports of an object that is gone, in case the garbage collector has not.
func (r *Reporter) remove(ctx context.Context, u update) error {
	r.count(u.object, nil)
	home, leftovers, err := r.locate(ctx, u)
	if err == nil {
		err = r.deleteLeftovers(ctx, leftovers)
	}
	if err != nil {
		return err
	}
	resource, _ := home.api.resource(u.object.Namespace != "")
	var d document
	if err := r.env.Client.Get(ctx, resource.Path(u.object.Namespace, home.name(u.object.UID)), &d); err != nil || !home.fits(&d.Meta, d.Scope.UID) {
		return err
	}
	return r.env.Client.DeleteExactly(ctx, resource, &d.Meta, "")
}

func (r *Reporter) wanted(entries []Entry) []Entry {
	return slices.DeleteFunc(entries, func(e Entry) bool {
		record, exists := r.env.Policies.Record(e.policyID())
		return !exists || record.Unreported || (r.config.FailuresOnly && !e.isTrouble())
	})
}

// stillNoted returns the entries that no scan can give again, of the rules that are still there.
func (r *Reporter) stillNoted(entries []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		if e.Properties[processKey] != fromRequest {
			return true
		}
		record, _ := r.env.Policies.Record(e.policyID())
		return record.Policy == nil || !slices.ContainsFunc(record.Policy.Rules(), func(rule engine.Rule) bool {
			return (rule.Name == e.Rule || rule.Name == "") && !isScanned(&record, rule.Type)
		})
	})
}

// fit counts every entry, and keeps failures first of those that fit.
func fit(entries []Entry) ([]Entry, map[string]int) {
	summary, room := map[string]int{"pass": 0, "fail": 0, "warn": 0, "error": 0, "skip": 0}, maxResultBytes
	var kept []Entry
	for _, troubled := range []bool{true, false} {
		for _, e := range entries {
			if e.isTrouble() != troubled {
				continue
			}
			summary[string(e.Result)]++
			e.Timestamp = timestamp{}
			text, _ := json.Marshal(e) // Strings always encode.
			if room -= len(text); room >= 0 {
				kept = append(kept, e)
			}
		}
	}
	slices.SortFunc(kept, byRule)
	return kept, summary
}

// stamp gives each entry the time at which it became what it is, and returns the new ones.
func stamp(entries, before []Entry) (news []Entry) {
	times := map[digest]timestamp{}
	for _, e := range before {
		times[digestOf(e)] = e.Timestamp
	}
	for i := range entries {
		var isOld bool
		if entries[i].Timestamp, isOld = times[digestOf(entries[i])]; !isOld {
			entries[i].Timestamp.Seconds, news = time.Now().Unix(), append(news, entries[i])
		}
	}
	return news
}

// announce records an Event for each violation that is new. The object has just been seen to exist.
func (r *Reporter) announce(object kube.Reference, news []Entry) {
	for _, e := range news {
		if e.Result != engine.StatusFail && e.Result != statusWarn {
			continue
		}
		record, exists := r.env.Policies.Record(e.policyID())
		if !exists {
			continue
		}
		topic := events.Topic{About: object, Component: "admission", Reason: events.Violation, Action: events.Passed, Rule: strings.TrimSuffix(e.Policy+"/"+e.Rule, "/")}
		if e.Properties[processKey] == fromScan {
			topic.Component = "scan"
			onPolicy := topic
			onPolicy.About = record.Reference()
			r.env.Events.Record(onPolicy, object, events.Verdict(object, e.Rule, string(e.Result), e.Message))
		}
		r.env.Events.Record(topic, kube.Reference{}, fmt.Sprintf("policy %s %s: %s", topic.Rule, e.Result, e.Message))
	}
}
