package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// roles follows the role bindings while a policy or the configuration asks about roles.
type roles struct {
	host *Host

	mu    sync.Mutex
	index *bindingIndex
}

// bindingIndex files bindings under their subjects, so a request reads only its user's.
type bindingIndex struct {
	watches []*watch

	mu        sync.RWMutex
	subjects  map[kube.Key][]subject
	bySubject map[subject]map[kube.Key]roleRef
}

// subject is a group, or a user such as a service account.
type subject struct {
	name    string
	isGroup bool
}

type roleRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (r *roles) need(needed bool) {
	if needed {
		r.started()
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; r.index != nil && i < len(r.index.watches); i++ {
		r.index.watches[i].stop()
	}
	r.index = nil
}

func (r *roles) started() *bindingIndex {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index == nil {
		r.index = &bindingIndex{subjects: map[kube.Key][]subject{}, bySubject: map[subject]map[kube.Key]roleRef{}}
		handler := kube.Handler{Upsert: r.index.upsert, Delete: r.index.delete}
		for _, resource := range []kube.Resource{kube.RoleBindings, kube.ClusterRoleBindings} {
			r.index.watches = append(r.index.watches, r.host.startWatch(r.host.lifetime, kube.Selection{Resource: resource}, handler))
		}
	}
	return r.index
}

// of counts a ClusterRole that a RoleBinding grants only in that binding's namespace.
func (r *roles) of(ctx context.Context, user engine.UserInfo, namespace string) (engine.Data, error) {
	index := r.started()
	for _, w := range index.watches {
		if err := w.await(ctx); err != nil {
			return engine.Data{}, err
		}
	}
	subjects := []subject{{name: user.Username}}
	for _, group := range user.Groups {
		subjects = append(subjects, subject{group, true})
	}
	own, clusterWide := []string{}, []string{}
	index.mu.RLock()
	for _, s := range subjects {
		for binding, role := range index.bySubject[s] {
			if role.Kind == "Role" {
				own = append(own, binding.Namespace+":"+role.Name)
			} else if binding.Namespace == "" || binding.Namespace == namespace {
				clusterWide = append(clusterWide, role.Name)
			}
		}
	}
	index.mu.RUnlock()
	slices.Sort(own)
	slices.Sort(clusterWide)
	return dataOf(map[string][]string{"roles": slices.Compact(own), "clusterRoles": slices.Compact(clusterWide)})
}

func (b *bindingIndex) upsert(meta *kube.Meta, object json.RawMessage) {
	var binding struct {
		RoleRef  roleRef
		Subjects []struct{ Kind, Namespace, Name string }
	}
	_ = json.Unmarshal(object, &binding) // The API server has checked its shape.
	b.mu.Lock()
	defer b.mu.Unlock()
	key := meta.Key()
	b.remove(key)
	for _, written := range binding.Subjects {
		s := subject{written.Name, written.Kind == "Group"}
		if written.Kind == "ServiceAccount" {
			s.name = "system:serviceaccount:" + cmp.Or(written.Namespace, meta.Namespace) + ":" + written.Name
		}
		if b.bySubject[s] == nil {
			b.bySubject[s] = map[kube.Key]roleRef{}
		}
		b.bySubject[s][key], b.subjects[key] = binding.RoleRef, append(b.subjects[key], s)
	}
}

func (b *bindingIndex) delete(key kube.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remove(key)
}

func (b *bindingIndex) remove(key kube.Key) {
	for _, s := range b.subjects[key] {
		if delete(b.bySubject[s], key); len(b.bySubject[s]) == 0 {
			delete(b.bySubject, s)
		}
	}
	delete(b.subjects, key)
}
