package policyreport

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// pass is one scan. Of each report it holds a few words, and of the objects, one.
type pass struct {
	*scanner
	form             form
	reports          map[string]stored // by the object's uid
	objects, changed int
}

type stored struct {
	object kube.Reference
	// scanned is the digest of the entries that a scan gave.
	scanned digest
	// isStale is set if some other entry is of a rule that is gone.
	isStale      bool
	hasLeftovers bool
}

func (p *pass) run(ctx context.Context, kinds []kube.Served, namespaces []string) error {
	defer p.env.Recover()
	scopes := func(isNamespaced bool) []string {
		if isNamespaced {
			return namespaces
		}
		return []string{everywhere}
	}
	var err error
	p.form, err = p.home(ctx)
	if err != nil {
		return err
	}
	p.violations.beginRound()
	for _, isNamespaced := range []bool{true, false} {
		resource, _ := p.form.api.resource(isNamespaced)
		for _, namespace := range scopes(isNamespaced) {
			if err := p.readReports(ctx, kube.Selection{Resource: resource, Namespace: namespace}); err != nil {
				return err
			}
		}
	}
	p.violations.dropUnseen(namespaces)
	var errs []error
	if namespaces[0] == everywhere {
		defer p.violations.publish()
		p.findLeftovers(ctx)
	}
	for _, served := range kinds {
		for _, namespace := range scopes(served.Namespaced) {
			errs = append(errs, p.compare(ctx, &served, namespace))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// What is left is of objects that are gone, or that no scan looks at any more.
	for _, report := range p.reports {
		if report.isStale || report.scanned != digestOf() {
			p.waiting.PutLast(ctx, keyOf(report.object), update{object: report.object, hasReport: true, hasLeftovers: report.hasLeftovers})
		}
	}
	return nil
}

func (p *pass) readReports(ctx context.Context, selection kube.Selection) error {
	selection.LabelSelector = p.form.selector()
	return p.paced(ctx, selection, func(item json.RawMessage) error {
		var d document
		if json.Unmarshal(item, &d) != nil || !p.form.fits(&d.Meta, d.Scope.UID) {
			return nil
		}
		p.count(d.Scope, p.wanted(slices.Clone(d.Results)))
		noted := p.wanted(p.stillNoted(d.Results))
		total := len(d.Results)
		scanned := slices.DeleteFunc(d.Results, func(e Entry) bool { return e.Properties[processKey] != fromScan })
		p.reports[d.Scope.UID] = stored{object: d.Scope, scanned: digestOf(scanned...), isStale: len(noted)+len(scanned) != total}
		return nil
	}, func() {})
}

func (p *pass) compare(ctx context.Context, served *kube.Served, namespace string) error {
	var differing []update
	return p.paced(ctx, kube.Selection{Resource: served.Resource, Namespace: namespace}, func(item json.RawMessage) error {
		var object kube.Object
		if err := json.Unmarshal(item, &object); err != nil {
			return err
		}
		report, hasReport := p.reports[object.Meta.UID]
		if delete(p.reports, object.Meta.UID); object.Meta.DeletionTimestamp != "" {
			return nil
		}
		entries, err := p.scan(fair.WithTenant(ctx, object.Meta.Namespace), served, item)
		entries, _ = fit(p.wanted(entries))
		p.objects++
		if report.isStale || (hasReport && digestOf(entries...) != report.scanned) || (!hasReport && entries != nil) {
			differing = append(differing, update{object: served.Reference(object.Meta.Key(), object.Meta.UID), hasReport: hasReport, hasLeftovers: report.hasLeftovers})
		}
		return err
	}, func() {
		for _, u := range differing {
			p.waiting.PutLast(ctx, keyOf(u.object), u)
		}
		p.changed, differing = p.changed+len(differing), differing[:0]
	})
}

// paced lists in pages, and rests after each for as long as afterPage has not.
func (p *pass) paced(ctx context.Context, selection kube.Selection, visit func(json.RawMessage) error, afterPage func()) error {
	started := time.Now()
	return p.env.Client.Pages(ctx, selection, visit, func() error {
		rested := time.Now().Add(min(restFactor*time.Since(started), time.Minute))
		afterPage()
		loop.Sleep(ctx, time.Until(rested))
		started = time.Now()
		return ctx.Err()
	})
}
