package events

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// write counts up the Event that is there, or else makes one.
func (r *Recorder) write(ctx context.Context, topic Topic, o occurrence, last written) (written, error) {
	namespace, now := cmp.Or(topic.About.Namespace, "default"), o.at.UTC().Format(time.RFC3339)
	e := event{Message: o.message, Related: o.related, Count: last.count + o.count, Last: now}
	if last.name != "" {
		if err := r.config.Client.Send(ctx, http.MethodPatch, kube.Events.Path(namespace, last.name), e, nil); !kube.IsNotFound(err) {
			return written{last.name, e.Count, time.Now()}, err
		}
	}
	e.Meta.Name = fmt.Sprintf("%s.%.12x", strings.ToLower(topic.About.Kind), sha256.Sum256(fmt.Append(nil, topic, r.config.Instance, o.at)))
	e.About, e.Reason, e.Action, e.Count, e.First = topic.About, topic.Reason, topic.Action, o.count, now
	e.Component, e.Instance = r.config.Name+"-"+topic.Component, r.config.Instance
	if e.Source.Component, e.Type = e.Component, "Warning"; topic.Reason == Applied || topic.Reason == Skipped {
		e.Type = "Normal"
	}
	if err := r.config.Client.Send(ctx, http.MethodPost, kube.Events.Path(namespace, ""), e, nil); err != nil {
		return written{at: time.Now()}, err
	}
	return written{e.Meta.Name, e.Count, time.Now()}, nil
}

type event struct {
	Meta      kube.Meta      `json:"metadata,omitzero"`
	About     kube.Reference `json:"involvedObject,omitzero"`
	Related   kube.Reference `json:"related,omitzero"`
	Type      string         `json:"type,omitempty"`
	Reason    string         `json:"reason,omitempty"`
	Action    string         `json:"action,omitempty"`
	Message   string         `json:"message"`
	Count     int            `json:"count"`
	First     string         `json:"firstTimestamp,omitempty"`
	Last      string         `json:"lastTimestamp"`
	Component string         `json:"reportingComponent,omitempty"`
	Instance  string         `json:"reportingInstance,omitempty"`
	Source    struct {
		Component string `json:"component"`
	} `json:"source,omitzero"`
}
