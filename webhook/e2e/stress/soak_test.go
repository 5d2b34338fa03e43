//go:build e2e && linux

package stress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

var soakReviews = flag.Int("reviews", 100_000, "how many reviews the soak test sends")

const soakTenants = 20

// editions replaces the tenants' policies, again and again.
type editions struct {
	file     string
	template string
	// A review is judged by an edition from the one that was served when it was sent to the one that was written when it returned.
	served, written atomic.Int64
}

func (e *editions) writeNext(t *testing.T) {
	var text strings.Builder
	edition := fmt.Sprint(e.written.Add(1))
	for tenant := range soakTenants {
		text.WriteString(strings.NewReplacer("{edition}", edition, "{tenant}", fmt.Sprint(tenant)).Replace(e.template))
	}
	write(t, e.file, []byte(text.String()))
}

func (e *editions) change(s stile) {
	e.writeNext(s.t)
	probe := review("probe", "classic-0", "", "Pod", pod("probe", "", false))
	assert.Eventually(s.t, func() bool {
		got, err := reviews.Post(s.Client, s.URL+"/mutate", probe)
		return err == nil && bytes.Contains(got.Patch, fmt.Appendf(nil, "edition %d of", e.written.Load()))
	}, time.Minute, 50*time.Millisecond)
	e.served.Store(e.written.Load())
}

// call is a review, and what must be true of its reply.
type call struct {
	path, uid string
	body      []byte
	isRight   func(got reviews.Response) bool // nil if it must be refused as malformed
}

var signature = regexp.MustCompile(`edition (\d+) of ([\w-]+) saw ([\w-]+);`)

func (e *editions) randomCall(dice *rand.Rand, uid string) call {
	oldest, privileged := e.served.Load(), dice.IntN(4) == 0
	build := oldest - 1 + dice.Int64N(4)
	namespace := fmt.Sprint([]string{"classic-", "cel-"}[dice.IntN(2)], dice.IntN(soakTenants))
	// signedBy returns the edition that wrote a text about this very request, or 0.
	signedBy := func(text string) int64 {
		found := signature.FindAllStringSubmatch(text, -1)
		if len(found) != 1 || found[0][2] != namespace || found[0][3] != uid {
			return 0
		}
		if edition, _ := strconv.ParseInt(found[0][1], 10, 64); edition >= oldest && edition <= e.written.Load() {
			return edition
		}
		return 0
	}
	byStandards := func(got reviews.Response) bool {
		return got.Allowed != privileged && strings.Contains(got.Status.Message, "privileged") == privileged
	}
	built := pod(uid, fmt.Sprintf(`"build":"%d"`, build), false)
	switch kind := dice.IntN(1000); {
	case kind < 250:
		return call{"/validate", uid, review(uid, "plain", "", "Pod", pod(uid, "", privileged)), byStandards}
	case kind < 400:
		object := `{"metadata":{"name":"web"},"spec":{"template":` + pod(uid, "", privileged) + `}}`
		return call{"/validate/fail", uid, review(uid, "plain", "apps", "Deployment", object), byStandards}
	case kind < 700:
		return call{"/validate", uid, review(uid, namespace, "", "Pod", built), func(got reviews.Response) bool {
			return got.Allowed && build >= oldest || !got.Allowed && signedBy(got.Status.Message) > build
		}}
	case kind < 990:
		return call{"/mutate", uid, review(uid, namespace, "", "Pod", built), func(got reviews.Response) bool {
			if strings.HasPrefix(namespace, "cel-") {
				return got.Allowed && got.Patch == nil
			}
			return got.Allowed && signedBy(string(got.Patch)) > 0
		}}
	case kind < 991:
		labels := `"long":"` + strings.Repeat("x", dice.IntN(mib/2)) + `"`
		return call{"/validate", uid, review(uid, "plain", "", "Pod", pod(uid, labels, privileged)), byStandards}
	}
	whole := review(uid, namespace, "", "Pod", built)
	return call{"/validate", uid, whole[:dice.IntN(len(whole))], nil}
}

// converse sends reviews on one connection, some at a time so that the client costs little.
func (e *editions) converse(s stile, dice *rand.Rand, count int) error {
	conn, err := tls.Dial("tcp", strings.TrimPrefix(s.URL, "https://"), s.Client.Transport.(*http.Transport).TLSClientConfig)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	out, in := bufio.NewWriterSize(conn, 64<<10), bufio.NewReader(conn)
	for ; count > 0; count -= 20 {
		calls := make([]call, min(count, 20))
		for i := range calls {
			calls[i] = e.randomCall(dice, strconv.FormatUint(dice.Uint64(), 36))
			fmt.Fprintf(out, "POST %s?timeout=30s HTTP/1.1\r\nHost: stile\r\nContent-Length: %d\r\n\r\n%s", calls[i].path, len(calls[i].body), calls[i].body)
		}
		if err := out.Flush(); err != nil {
			return err
		}
		for _, sent := range calls {
			if err := sent.check(in); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c call) check(replies *bufio.Reader) error {
	reply, err := http.ReadResponse(replies, nil)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil || c.isRight == nil && reply.StatusCode == http.StatusBadRequest {
		return err
	}
	var got struct{ Response reviews.Response }
	if json.Unmarshal(body, &got) != nil || got.Response.UID != c.uid || c.isRight == nil || !c.isRight(got.Response) {
		return fmt.Errorf("a wrong reply at %s to %.2000s: %s", c.path, c.body, body)
	}
	return nil
}

// load sends so many reviews, and changes the policies until they are all answered.
func (e *editions) load(s stile, seed uint64, count int) {
	const clients, onOneConnection = 4, 2000
	var sending, changing sync.WaitGroup
	var done atomic.Bool
	for client := range uint64(clients) {
		sending.Go(func() {
			dice := rand.New(rand.NewPCG(seed, client))
			for left := count / clients; left > 0 && !s.t.Failed(); left -= onOneConnection {
				assert.NoError(s.t, e.converse(s, dice, min(left, onOneConnection)))
			}
		})
	}
	changing.Go(func() {
		for e.change(s); !done.Load(); {
			e.change(s)
		}
	})
	sending.Wait()
	done.Store(true)
	changing.Wait()
}

func TestSoak(t *testing.T) {
	e := &editions{file: filepath.Join(t.TempDir(), "tenants.yaml"), template: string(read(t, "testdata/edition.yaml"))}
	e.writeNext(t)
	e.served.Store(1)
	s := serve(t, root+"/testdata/pss", e.file)

	e.load(s, 1, *soakReviews/10)
	warmHeap, warmGoroutines := s.liveHeap(), s.goroutines()
	e.load(s, 2, *soakReviews-*soakReviews/10)
	heap, goroutines := s.liveHeap(), s.goroutines()

	t.Logf("%d reviews under %d editions of %d policies. Live heap: %.2f MiB after the first tenth, %.2f MiB at the end. Goroutines: %d, then %d",
		*soakReviews, e.written.Load(), 2*soakTenants, float64(warmHeap)/mib, float64(heap)/mib, warmGoroutines, goroutines)
	require.Less(t, heap, warmHeap+2*mib)
	require.LessOrEqual(t, goroutines, warmGoroutines)
}
