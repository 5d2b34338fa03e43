package registration

import (
	"context"
	"errors"
	"net/http"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// The marker is a ConfigMap, so that `stile disarm` works while Stile is down,
// and holds across its restarts. Only its presence counts.
func (t Target) markerName() string { return t.Name + "-disarmed" }

func (t Target) markerPath() string { return kube.ConfigMaps.Path(t.Namespace, t.markerName()) }

func isDisarmed(ctx context.Context, client *kube.Client, target Target) (bool, error) {
	err := client.Get(ctx, target.markerPath(), new(kube.Object))
	if kube.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Locate returns the namespace of the Stile that has registered under the target's name, or "".
func Locate(ctx context.Context, client *kube.Client, target Target) (namespace string, err error) {
	for _, object := range target.objects() {
		var live kube.Object
		if err := client.Get(ctx, object.path(), &live); !kube.IsNotFound(err) {
			return live.Meta.Labels[namespaceLabel], err
		}
	}
	return "", nil
}

// Disarm removes the webhooks, and keeps them off until [Arm]. It removes them
// even if it cannot leave the marker, and then says so.
func Disarm(ctx context.Context, client *kube.Client, target Target) error {
	marker := map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": kube.Meta{Name: target.markerName()},
		"data": map[string]string{"version": "1", "note": "While this exists, Stile registers no webhook. `stile arm` deletes it."},
	}
	leaveMarker := func() error {
		if err := client.Send(ctx, http.MethodPost, kube.ConfigMaps.Path(target.Namespace, ""), marker, nil); err != nil && !kube.IsConflict(err) {
			return errors.Join(errors.New("a running Stile will register again, because its marker cannot be written"), err)
		}
		return nil
	}
	if leaveMarker() == nil {
		return Remove(ctx, client, target)
	}
	// An edited webhook may be what stood in the marker's way.
	return errors.Join(Remove(ctx, client, target), leaveMarker())
}

// Arm lets the leader register again, and reports whether it was disarmed.
func Arm(ctx context.Context, client *kube.Client, target Target) (wasDisarmed bool, err error) {
	if wasDisarmed, err = isDisarmed(ctx, client, target); !wasDisarmed {
		return false, err
	}
	return true, client.Delete(ctx, target.markerPath())
}

// Remove deletes the configurations.
func Remove(ctx context.Context, client *kube.Client, target Target) error {
	var errs []error
	for _, object := range target.objects() {
		errs = append(errs, client.Delete(ctx, object.path()))
	}
	return errors.Join(errs...)
}
