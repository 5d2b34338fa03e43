package journal

import (
	"cmp"
	"encoding/json"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/mark"
)

// Proof is how the cluster shows that a request was carried out.
type Proof string

// The proofs.
const (
	ByUID      Proof = "uid"      // An object has had the uid.
	ByMark     Proof = "mark"     // A later version has had the mark.
	ByContent  Proof = "content"  // A later version has the changes of an update that has no mark.
	ByBinding  Proof = "binding"  // The Pod has the node.
	ByDeletion Proof = "deletion" // The version is gone, or has begun to go.
	ByEviction Proof = "eviction" // The same of the Pod, in any version.
	NoProof    Proof = "none"     // An exec or the like stores nothing.
)

// Entry is what the leader keeps in memory of a request. It is part of a stored format.
type Entry struct {
	// Policies are those that the request sets off.
	Policies  []engine.PolicyID `json:"policies"`
	Namespace string            `json:"namespace,omitempty"`
	Resource  kube.Resource     `json:"resource"`
	Key       kube.Key          `json:"key"`
	User      string            `json:"user"`
	// IsOwn is set if background work made the request.
	IsOwn bool `json:"own,omitempty"`

	Proof Proof `json:"proof"`
	// Before is the object that the request found, and After has the uid or the mark that it brings.
	Before Sighting `json:"before,omitzero"`
	After  Sighting `json:"after,omitzero"`
}

// Place is where the request's object is.
func (e *Entry) Place() work.Place { return work.PlaceOf(e.Resource, e.Key) }

// Tenant is whose share the request takes. All Namespaces have one, or each new name would bring a share of its own.
func (e *Entry) Tenant() string { return e.Key.Namespace }

// UID is that of the request's object, or "" if it is not known.
func (e *Entry) UID() string { return cmp.Or(e.After.UID, e.Before.UID) }

// Sighting is an object at one moment. The zero one is no object.
type Sighting struct {
	UID               string `json:"uid,omitempty"`
	Version           string `json:"version,omitempty"`
	Mark              string `json:"mark,omitempty"`
	DeletionTimestamp string `json:"deletionTimestamp,omitempty"`
}

// SightingOf reads an object, or its metadata. What cannot be read is no object.
func SightingOf(object json.RawMessage) (kube.Key, Sighting) {
	var decoded mark.Object
	_ = decoded.UnmarshalJSON(object) // It never fails.
	return sightingOf(&decoded)
}

func sightingOf(o *mark.Object) (kube.Key, Sighting) {
	key := kube.Key{Namespace: o.Metadata("namespace"), Name: o.Metadata("name")}
	return key, Sighting{o.Metadata("uid"), o.Metadata("resourceVersion"), o.Mark(), o.Metadata("deletionTimestamp")}
}

// Request is the part of a review from which an [Entry] is made.
type Request struct {
	work.Target
	mark.Update
	Options struct{ FieldManager string }
}

// RequestOf reads an AdmissionReview.
func RequestOf(review []byte) (*Request, error) {
	var decoded struct{ Request Request }
	err := json.Unmarshal(review, &decoded)
	return &decoded.Request, err
}

// Entry says what would show that the request was carried out. For a subresource that
// comes without its object, Before is still to be filled in.
func (r *Request) Entry() Entry {
	e := Entry{Namespace: r.Namespace, User: r.UserInfo.Username}
	key, after := sightingOf(&r.Object)
	oldKey, before := sightingOf(&r.OldObject)
	target := r.Target
	target.Name = cmp.Or(r.Name, key.Name, oldKey.Name) // A name may be generated, and the deletion of a collection has none.
	e.Resource, e.Key = target.Place()
	e.Before = before
	hasMark := after.Mark != "" && after.Mark != before.Mark && r.Subresource != "scale" && kube.VersionNumber(before.Version) != 0
	switch {
	case r.LeavesNoTrace():
		e.Proof = NoProof
	case r.Subresource == "eviction":
		e.Proof = ByEviction
	case r.Subresource == "binding":
		e.Proof = ByBinding
	case r.Operation == engine.Delete:
		e.Proof = ByDeletion
	case r.Operation == engine.Create:
		e.Proof, e.After = ByUID, Sighting{UID: after.UID}
	case hasMark:
		e.Proof, e.After = ByMark, Sighting{Mark: after.Mark}
	default:
		e.Proof = ByContent
	}
	return e
}
