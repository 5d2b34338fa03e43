package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// storeWhileDown stores policies that no webhook has checked, and starts a Stile that meets them.
func (p *Plane) storeWhileDown(ctx context.Context, stile *Stile, policies []Object) error {
	return inOrder(ctx,
		stile.stop,
		p.command("disarm"),
		settle,
		func(ctx context.Context) error { return p.CreateAll(ctx, policies) },
		p.command("arm"),
		stile.start,
		stile.awaitRegistered,
	)
}

// awaitPodWebhooks returns a step that waits until both a mutating and a validating
// webhook name Pods, or until neither does. A Pod can show only the first, if its policy audits.
func (c *Client) awaitPodWebhooks(wanted bool) func(context.Context) error {
	return func(ctx context.Context) error {
		return Poll(ctx, "the webhook configurations", func() error {
			for _, collection := range webhookConfigurations {
				found, err := c.namesPods(ctx, collection)
				if err != nil {
					return err
				}
				if found != wanted {
					return fmt.Errorf("%s name Pods: %t", collection, found)
				}
			}
			return nil
		})
	}
}

var webhookConfigurations = []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"}

func (c *Client) namesPods(ctx context.Context, collection string) (found bool, err error) {
	var list struct {
		Items []struct {
			Webhooks []struct {
				Rules []struct{ Resources []string }
			}
		}
	}
	err = c.Do(ctx, http.MethodGet, webhooksPath+collection, nil, &list)
	for _, configuration := range list.Items {
		for _, webhook := range configuration.Webhooks {
			for _, rule := range webhook.Rules {
				found = found || slices.Contains(rule.Resources, "pods")
			}
		}
	}
	return found, err
}
