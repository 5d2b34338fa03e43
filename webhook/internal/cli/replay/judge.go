package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// After a judge's first requests, one in sampleEvery is timed. A prime keeps clear of a log's own rhythm.
	timedFirst, sampleEvery = 500, 61
)

// judge is one goroutine's means to compare requests. It allocates nothing for one on which the sides agree.
type judge struct {
	before, after verdict
	summary       *summary
	entry         entry
	request       engine.Request
	// changesReaderOfOld is set if a policy that reads the old object differs between the sides.
	changesReaderOfOld bool

	requests, unanswered int
	omitted              map[omission]int
	costs                map[ruleKey]*cost
	weight               int
	timed                func(*engine.Policy, string, time.Duration)
}

// verdict is one side's.
type verdict struct {
	*Side
	result engine.Result
	reply  []byte
	// unanswered is the first look-up that had no answer, unless that says that the object is absent.
	unanswered *engine.Query
}

// Lookup implements [engine.Host].
func (v *verdict) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	data, err := v.host.Lookup(ctx, query)
	if v.unanswered == nil && (err != nil && !kube.IsAbsent(err) || query.Type == engine.QueryImages && hasImageError(data)) {
		v.unanswered = new(query)
	}
	return data, err
}

// hasImageError reports whether the host could not find out about one of a query's images.
func hasImageError(answers engine.Data) bool {
	type answer struct{ Error string }
	var items []answer
	_ = json.Unmarshal(answers.JSON(), &items) // The engine refuses what is no list.
	return slices.ContainsFunc(items, func(a answer) bool { return a.Error != "" })
}

type ruleKey struct {
	policy *engine.Policy
	rule   string
}

type cost struct {
	runs  int
	total time.Duration
}

func newJudge(before, after *Side, summary *summary) *judge {
	j := &judge{before: verdict{Side: before}, after: verdict{Side: after}, summary: summary, omitted: map[omission]int{}, costs: map[ruleKey]*cost{}}
	for _, side := range []*Side{before, after} {
		for id := range side.readsOld {
			j.changesReaderOfOld = j.changesReaderOfOld || before.digests[id] != after.digests[id]
		}
	}
	j.timed = func(policy *engine.Policy, rule string, took time.Duration) {
		c := j.costs[ruleKey{policy, rule}]
		if c == nil {
			c = new(cost)
			j.costs[ruleKey{policy, rule}] = c
		}
		c.runs, c.total = c.runs+j.weight, c.total+took*time.Duration(j.weight)
	}
	return j
}

func (j *judge) record(ctx context.Context, r record, at Place) {
	if r.isYAML {
		j.documents(ctx, r.text, at)
		return
	}
	text := bytes.TrimSpace(r.text)
	if isFiller(text) {
		return
	}
	var err error = otherProgram
	if text = withoutPrefix(text); text != nil {
		err = j.object(ctx, text, nil, at)
	}
	j.note(err, at)
}

func (j *judge) note(err error, at Place) {
	if why, isOmitted := errors.AsType[omission](err); isOmitted {
		j.omitted[why]++
	} else if err != nil {
		j.summary.bad(at, err.Error())
	}
}

// documents reads text that starts on the line of at.
func (j *judge) documents(ctx context.Context, text []byte, at Place) {
	docs, problems := engine.ParseFile("", text)
	for _, problem := range problems {
		if !problem.Warning {
			j.summary.bad(Place{at.File, at.Line + max(problem.Position.Line-1, 0), at.order}, problem.Message)
			break
		}
	}
	for _, doc := range docs {
		j.note(j.object(ctx, doc.JSON(), &doc, at), at)
	}
}

// object takes one JSON object. doc is the same, if it has been parsed.
func (j *judge) object(ctx context.Context, text []byte, doc *engine.Document, at Place) error {
	review, lacksOld, err := j.entry.reviewOf(text)
	switch {
	case errors.Is(err, errIsResource) && doc == nil:
		j.documents(ctx, text, at)
		return nil
	case errors.Is(err, errIsResource):
		return j.resource(ctx, *doc, at)
	case err == nil:
		err = j.request.ParseReview(review)
	}
	if err == nil {
		j.compare(ctx, exchange{&j.request, review, lacksOld, at})
	}
	return err
}

func (j *judge) resource(ctx context.Context, doc engine.Document, at Place) error {
	resource, problems := new(offline.Loader).ResourceOf(doc)
	if resource == nil {
		return errors.New(problems[0].Message)
	}
	plural, err := objects.ResourceName(ctx, j.after.host, resource.ID.APIVersion, resource.ID.Kind)
	if err != nil {
		return err
	}
	request, err := engine.NewRequest(engine.Attributes{Object: resource.JSON, Resource: plural, ShowAnonymous: true})
	if err == nil {
		j.compare(ctx, exchange{request: request, at: at})
	}
	return err
}

// exchange is a request, and where it is from.
type exchange struct {
	request *engine.Request
	// review is nil for a stored object.
	review   []byte
	lacksOld bool
	at       Place
}

func (j *judge) compare(ctx context.Context, x exchange) {
	before, after := &j.before, &j.after
	before.unanswered, after.unanswered = nil, nil
	options := engine.Options{Host: after}
	if j.requests++; j.requests <= timedFirst {
		j.weight, options.Timed = 1, j.timed
	} else if j.requests%sampleEvery == 0 {
		j.weight, options.Timed = sampleEvery, j.timed
	}
	before.set.Apply(ctx, x.request, engine.Options{Host: before}, &before.result)
	after.set.Apply(ctx, x.request, options, &after.result)
	if before.unanswered != nil || after.unanswered != nil {
		j.unanswered++
	}
	if change := j.change(); change != "" {
		j.summary.differs(j.explain(ctx, change, x))
	} else if x.lacksOld && j.changesReaderOfOld && len(j.readersOfOld()) > 0 {
		j.summary.differs(j.explain(ctx, Uncertain, x))
	}
}
