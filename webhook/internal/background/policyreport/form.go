package policyreport

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// form is a report's API, name and label.
type form struct {
	api API
	// isApart is set beside a Kyverno, which rewrites every report that has its own name and label.
	isApart bool
}

func (f form) name(uid string) string {
	if f.isApart {
		return work.ManagedApart + "-" + uid
	}
	return uid
}

func (f form) managedBy() string {
	if f.isApart {
		return work.ManagedApart
	}
	return work.ManagedBy
}

func (f form) selector() string { return work.ManagedByLabel + "=" + f.managedBy() }

// fits reports whether a report has this form, and is that of the object with the uid.
func (f form) fits(report *kube.Meta, uid string) bool {
	return report.Labels[work.ManagedByLabel] == f.managedBy() && report.Name == f.name(uid)
}

// formerForms are those in which other flags may have left reports.
func (r *Reporter) formerForms(home form) []form {
	all := []form{{WGPolicy, false}, {WGPolicy, true}, {OpenReports, false}, {OpenReports, true}}
	return slices.DeleteFunc(all, func(f form) bool { return f == home || !r.serves(f.api) })
}

// reportHead is the metadata of a report, with who wrote it.
type reportHead struct {
	Meta struct {
		kube.Meta
		ManagedFields []fieldsEntry `json:"managedFields"`
	} `json:"metadata"`
}

type fieldsEntry struct {
	Manager string                     `json:"manager"`
	Fields  map[string]json.RawMessage `json:"fieldsV1"`
}

// leftover names the object of a report in a former form, if the one in the form home is to take its place.
// Beside a Kyverno, a report with Kyverno's name is left alone unless its results are as Stile wrote them.
func (f form) leftover(report []byte, home form) (object kube.Reference, ok bool) {
	var head reportHead
	if json.Unmarshal(report, &head) != nil || len(head.Meta.OwnerReferences) == 0 {
		return object, false
	}
	owner := head.Meta.OwnerReferences[0]
	object = kube.Reference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: head.Meta.Namespace, Name: owner.Name, UID: owner.UID}
	isStiles := slices.ContainsFunc(head.Meta.ManagedFields, func(e fieldsEntry) bool { return e.Manager == kube.Manager && e.Fields["f:results"] != nil })
	return object, f.fits(&head.Meta.Meta, owner.UID) && (f.isApart || !home.isApart || isStiles)
}

// leftoverReport is a report to delete, once its results have moved.
type leftoverReport struct {
	resource kube.Resource
	document
}

// readLeftovers passes over a report that cannot be read now. It stays, and a later scan moves it.
func (r *Reporter) readLeftovers(ctx context.Context, home form, object kube.Reference) (found []leftoverReport) {
	for _, f := range r.formerForms(home) {
		var report leftoverReport
		report.resource, _ = f.api.resource(object.Namespace != "")
		text, err := r.env.Client.Do(ctx, kube.Call{Path: report.resource.Path(object.Namespace, f.name(object.UID))})
		if err != nil {
			continue
		}
		if _, ok := f.leftover(text, home); ok && json.Unmarshal(text, &report.document) == nil {
			found = append(found, report)
		}
	}
	return found
}

func (r *Reporter) deleteLeftovers(ctx context.Context, reports []leftoverReport) error {
	for i := range reports {
		err := r.env.Client.DeleteExactly(ctx, reports[i].resource, &reports[i].Meta, "")
		if err != nil && !kube.IsAbsent(err) {
			return err
		}
	}
	return nil
}

// findLeftovers has the pass move the reports that are in a former form. An API that
// is no longer written may be down without holding the scan up: its reports wait for the next.
func (p *pass) findLeftovers(ctx context.Context) {
	for _, f := range p.formerForms(p.form) {
		for _, isNamespaced := range []bool{true, false} {
			resource, _ := f.api.resource(isNamespaced)
			err := p.paced(ctx, kube.Selection{Resource: resource, LabelSelector: f.selector(), MetadataOnly: true}, func(item json.RawMessage) error {
				if object, ok := f.leftover(item, p.form); ok {
					p.reports[object.UID] = stored{object: object, isStale: true, hasLeftovers: true}
				}
				return nil
			}, func() {})
			if err != nil && !isOutOfReach(err) && ctx.Err() == nil {
				p.env.Log.Warn("reports in a former API cannot be listed, and so are not moved yet", "resource", resource.FullName(), "error", err)
			}
		}
	}
}
