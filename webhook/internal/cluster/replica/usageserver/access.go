package usageserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

const (
	// A pass outlasts its renewal by enough for a change of leader, and for clocks that differ.
	renewAfter, passLasts = 5 * time.Minute, 10 * time.Minute
	// lookEvery is how soon a new password or CA is noticed. Looking makes no call.
	lookEvery  = 500 * time.Millisecond
	retryAfter = 5 * time.Second

	storeLabel, storeName = "stile-policy.io/store", "top"
)

// Lead keeps a current pass in the readers' Secret until ctx ends.
func (s *Server) Lead(ctx context.Context) {
	var password, caBundle, logged string
	var due time.Time
	for pause := time.Duration(0); loop.Sleep(ctx, pause); {
		pause = lookEvery
		nextPassword, nextBundle := s.config.Password(), string(s.config.CABundle())
		if nextPassword == "" || (nextPassword == password && nextBundle == caBundle && time.Now().Before(due)) {
			continue
		}
		err := s.write(ctx, s.access(nextPassword, nextBundle))
		if err == nil {
			password, caBundle, logged, due = nextPassword, nextBundle, "", time.Now().Add(renewAfter)
			continue
		}
		pause = retryAfter
		if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			s.config.Log.Warn("the Secret for stile top cannot be written", "error", err)
		}
	}
}

func (s *Server) access(password, caBundle string) usage.Access {
	target, pass := s.config.Target, usage.NewPass(password, time.Now().Add(passLasts))
	if target.URL != "" {
		return usage.Access{Pass: pass, URL: target.URL, CABundle: caBundle}
	}
	return usage.Access{Pass: pass, Service: fmt.Sprintf("https:%s:%d", target.Service, target.ServicePort)}
}

func (s *Server) write(ctx context.Context, access usage.Access) error {
	key := usage.SecretOf(s.config.Target.Namespace, s.config.Target.Name)
	method, path := http.MethodPut, kube.Secrets.Path(key.Namespace, key.Name)
	meta, err := s.config.Client.GetMeta(ctx, kube.Secrets, key)
	switch {
	case kube.IsNotFound(err):
		method, path = http.MethodPost, kube.Secrets.Path(key.Namespace, "")
		meta = &kube.Meta{Name: key.Name, Labels: map[string]string{storeLabel: storeName}}
	case err != nil:
		return err
	case meta.Labels[storeLabel] != storeName:
		return errors.New("the Secret " + key.String() + " was not made by Stile")
	}
	text, _ := json.Marshal(access) // This type always encodes.
	secret := map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": meta, "data": map[string][]byte{usage.AccessKey: text}}
	return s.config.Client.Send(ctx, method, path, secret, nil)
}
