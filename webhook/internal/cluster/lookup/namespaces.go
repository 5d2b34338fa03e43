package lookup

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// namespaces keeps some part of each namespace.
type namespaces struct {
	host         *Host
	extract      func(meta *kube.Meta, object []byte) engine.Data
	metadataOnly bool

	mu     sync.RWMutex
	watch  *watch
	byName map[string]engine.Data
}

func (n *namespaces) need(needed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case !needed && n.watch != nil:
		n.watch.stop()
		n.watch, n.byName = nil, nil
	case needed && n.watch == nil:
		byName := map[string]engine.Data{} // A stopped watch may still write to its own.
		n.byName = byName
		n.watch = n.host.startWatch(n.host.lifetime, kube.Selection{Resource: kube.Namespaces, MetadataOnly: n.metadataOnly}, kube.Handler{
			Upsert: func(meta *kube.Meta, object json.RawMessage) {
				part := n.extract(meta, object)
				n.mu.Lock()
				defer n.mu.Unlock()
				byName[meta.Name] = part
			},
			Delete: func(key kube.Key) {
				n.mu.Lock()
				defer n.mu.Unlock()
				delete(byName, key.Name)
			},
		})
	}
}

// get asks the API server about a namespace that the watch has not shown yet.
func (n *namespaces) get(ctx context.Context, name string) (engine.Data, error) {
	n.mu.RLock()
	part, known := n.byName[name]
	known = known && n.watch.current.Load()
	n.mu.RUnlock()
	if known {
		return part, nil
	}
	answer, err := n.host.calls.get(ctx, kube.Namespaces.Path("", name))
	var namespace kube.Object
	if err == nil {
		err = json.Unmarshal(answer.JSON(), &namespace)
	}
	return n.extract(&namespace.Meta, answer.JSON()), err
}

func wholeNamespace(_ *kube.Meta, object []byte) engine.Data {
	typed, _ := kube.WithType(object, "v1", "Namespace") // Only after a failed call is it no object.
	data, _ := engine.ParseData(typed)
	return data
}

func labelsOf(meta *kube.Meta, _ []byte) engine.Data {
	labels := meta.Labels
	if labels == nil {
		labels = map[string]string{}
	}
	data, _ := dataOf(labels) // Strings always encode.
	return data
}
