package policyreport

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/background/work"
)

func TestAMutationIsOfTheObjectsThatShowIt(t *testing.T) {
	seen := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	const patch = `[{"op":"add","path":"/spec/items/0","value":{"name":"a","cpu":0.5,"off":false}},{"op":"add","path":"/spec/a~1b","value":["x"]},{"op":"remove","path":"/spec/c"}]`
	mutations := []unnamed{{"web-", []byte(patch), []Entry{{Policy: "p"}}, seen, seen}}
	const shows = `"a/b":["x"],"items":[{"name":"first"},{"name":"a","cpu":"500m","default":1}]`
	for _, c := range []struct {
		generateName, created, spec string
		want                        int
	}{
		{"web-", "12:00:01", shows, 1},
		{"db-", "12:00:01", shows, 0},
		{"web-", "11:59:00", shows, 0},
		{"web-", "12:01:00", shows, 0},
		{"web-", "12:00:01", `"a/b":["x"],"items":[{"name":"a","cpu":"1"}]`, 0},
		{"web-", "12:00:01", `"items":[{"name":"a","cpu":"500m"}]`, 0},
	} {
		object := fmt.Appendf(nil, `{"metadata":{"generateName":%q,"creationTimestamp":"2030-01-31T%sZ"},"spec":{%s}}`, c.generateName, c.created, c.spec)
		assert.Len(t, entriesFor(object, mutations), c.want, c)
	}
}

func TestMutationsThatAwaitANameAreMergedAndBounded(t *testing.T) {
	dropped := 0
	r := New(&work.Env{Dropped: func(string) { dropped++ }}, Config{})
	var waiting []unnamed
	for i := range 2 * (maxUnnamed + 1) {
		seen := time.Unix(int64(i), 0)
		waiting = r.mergeUnnamed(waiting, []unnamed{{generateName: fmt.Sprint(i / 2), first: seen, last: seen}})
	}
	assert.Len(t, waiting, maxUnnamed)
	assert.Equal(t, time.Second, waiting[0].last.Sub(waiting[0].first))
	assert.Equal(t, 2, dropped)
}
