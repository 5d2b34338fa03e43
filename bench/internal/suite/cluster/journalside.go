package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
)

const (
	recordedRole, plainRole           = "recorded", "plain"
	journalTriggers, journalGenerated = "triggers", "generated"
	journalPath                       = "/api/v1/namespaces/stile-system/secrets?labelSelector=stile-policy.io/store%3Djournal"
	journalCheckpoint                 = "stile-journal-progress"
	// quietSpan is much longer than the gap between two writes at the default budget.
	quietSpan = 300 * time.Millisecond
)

var journalPolicies = []Object{
	{clusterPoliciesPath, "recorded", []byte(`{"apiVersion":"kyverno.io/v1","kind":"ClusterPolicy","metadata":{"name":"recorded"},
"spec":{"background":false,"rules":[{"name":"by-user","match":{"any":[{"resources":{"kinds":["ConfigMap"],"operations":["CREATE","UPDATE"],"selector":{"matchLabels":{"role":"recorded"}}}}]},
"generate":{"apiVersion":"v1","kind":"ConfigMap","name":"{{request.object.data.text}}","namespace":"generated","data":{"data":{"by":"{{request.userInfo.username}}"}}}}]}}`)},
	{clusterPoliciesPath, "plain", []byte(`{"apiVersion":"kyverno.io/v1","kind":"ClusterPolicy","metadata":{"name":"plain"},
"spec":{"background":false,"validationFailureAction":"Enforce","rules":[{"name":"text","match":{"any":[{"resources":{"kinds":["ConfigMap"],"selector":{"matchLabels":{"role":"plain"}}}}]},
"validate":{"pattern":{"data":{"text":"?*"}}}}]}}`)},
}

// journalSide is one build of Stile, with the policies of the group journal.
type journalSide struct {
	*Client
	stile *Stile
}

func newJournalSide(ctx context.Context, p *Plane, stile *Stile) (*journalSide, error) {
	// Each client keeps its connection, so that no handshake is timed.
	transport := p.transport.Clone()
	transport.MaxIdleConnsPerHost = journalLoadClients
	side := &journalSide{&Client{p.url, p.token, transport}, stile}
	return side, inOrder(ctx,
		func(ctx context.Context) error {
			return p.CreateAll(ctx, []Object{namespaceNamed(journalTriggers), namespaceNamed(journalGenerated)})
		},
		func(ctx context.Context) error {
			_, err := p.UntilReady(ctx, clusterPoliciesPath, len(journalPolicies), func(ctx context.Context) error { return p.CreateAll(ctx, journalPolicies) })
			return err
		},
		stile.awaitRegistered,
		settle,
		func(ctx context.Context) error {
			_, err := side.takeTurn(ctx, journalSeries{recordedRole, journalLoadClients, 1, journalLoadClients}, "CREATE", -journalLoadClients) // to warm up
			return err
		},
	)
}

// takeTurn makes one turn's requests, numbered from first, and returns their median time in milliseconds.
// It waits for the work that they set off, which would otherwise slow the next turn.
func (j *journalSide) takeTurn(ctx context.Context, series journalSeries, operation string, first int) (float64, error) {
	millis := make([]float64, series.perTurn)
	var next atomic.Int64
	client := func(ctx context.Context) error {
		for i := int(next.Add(1)) - 1; i < len(millis); i = int(next.Add(1)) - 1 {
			name := fmt.Sprintf("%s-%d-%d", series.role, series.clients, first+i)
			took, err := timed(ctx, func(ctx context.Context) error { return j.send(ctx, operation, name, series.role) })
			if err != nil {
				return err
			}
			millis[i] = took.Seconds() * 1e3
		}
		return nil
	}
	err := together(ctx, slices.Repeat([]func(context.Context) error{client}, series.clients)...)
	if err == nil && series.role == recordedRole {
		err = j.awaitQuiet(ctx)
	}
	return stats.Median(millis), err
}

func (j *journalSide) send(ctx context.Context, operation, name, role string) error {
	if operation == "CREATE" {
		return j.Create(ctx, configMap(journalTriggers, name, role, name+"-created"))
	}
	changed := configMap(journalTriggers, name, role, name+"-updated")
	return j.Do(ctx, http.MethodPatch, changed.Path(), changed.JSON, nil)
}

// awaitQuiet waits until no more objects come. It cannot wait for a number, since the base may lose some.
func (j *journalSide) awaitQuiet(ctx context.Context) error {
	last := -1.0
	return pollFor(ctx, longestGenerate, quietSpan, "the work to end", func() error {
		count, err := j.countGenerated(ctx)
		if err == nil && count != last {
			last, err = count, errNotYet
		}
		return err
	})
}

func (j *journalSide) countGenerated(ctx context.Context) (float64, error) {
	var list struct {
		Metadata struct{ RemainingItemCount int }
		Items    []struct{}
	}
	err := j.Do(ctx, http.MethodGet, configMapsIn(journalGenerated)+"?limit=1", nil, &list)
	return float64(len(list.Items) + list.Metadata.RemainingItemCount), err
}

func (j *journalSide) awaitEmptyJournal(ctx context.Context) error {
	return pollFor(ctx, longestGenerate, quietSpan, "the journal to empty", func() error {
		var left error
		err := eachItem(ctx, j.Client, journalPath, func(secret generated) {
			if secret.Metadata.Name != journalCheckpoint {
				left = fmt.Errorf("it has the Secret %s", secret.Metadata.Name)
			}
		})
		return cmp.Or(err, left)
	})
}

type journalCounts struct{ secretWrites, reviews, generated float64 }

func (c journalCounts) minus(earlier journalCounts) journalCounts {
	return journalCounts{c.secretWrites - earlier.secretWrites, c.reviews - earlier.reviews, c.generated - earlier.generated}
}

// readJournalCounts reads each side once its journal is empty, and a last checkpoint has had time to follow.
func readJournalCounts(ctx context.Context, sides []*journalSide) ([]journalCounts, error) {
	counts := make([]journalCounts, len(sides))
	var readers []func(context.Context) error
	for i, side := range sides {
		c := &counts[i]
		readers = append(readers, func(ctx context.Context) error {
			return inOrder(ctx, side.awaitEmptyJournal, settle,
				func(ctx context.Context) (err error) { c.secretWrites, err = side.writesTo(ctx, "secrets"); return },
				func(ctx context.Context) (err error) {
					c.reviews, err = side.stile.Metric(ctx, "stile_reviews_total")
					return
				},
				func(ctx context.Context) (err error) { c.generated, err = side.countGenerated(ctx); return },
			)
		})
	}
	return counts, together(ctx, readers...)
}
