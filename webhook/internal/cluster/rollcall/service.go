package rollcall

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// behindService calls each endpoint of the Service.
type behindService struct {
	config  *Config
	changed func()
	proxy   *kube.Client
	// ways belongs to callAll, and is by the endpoints' addresses.
	ways map[string]*way

	mu       sync.Mutex
	slices   map[string]kube.EndpointSlice
	isListed bool
}

// way is how one endpoint is reached.
type way struct {
	address, pod, port string
	line               *line
	// isServing is what the Service has it as.
	isServing bool
	// isByProxy is set while the calls go through the API server, as they must where a NetworkPolicy admits nobody else.
	isByProxy bool
}

func newBehindService(config *Config, changed func()) *behindService {
	return &behindService{config: config, changed: changed, proxy: config.Client.WithRate(100, 200), slices: map[string]kube.EndpointSlice{}}
}

func (s *behindService) follow(ctx context.Context) {
	change := func(edit func()) {
		s.mu.Lock()
		edit()
		s.mu.Unlock()
		s.changed()
	}
	s.config.Client.Watch(ctx, kube.EndpointsOf(s.config.Service), kube.Handler{
		Upsert: func(meta *kube.Meta, object json.RawMessage) {
			var slice kube.EndpointSlice
			_ = json.Unmarshal(object, &slice) // The API server has checked its shape.
			change(func() { s.slices[meta.Name] = slice })
		},
		Delete: func(key kube.Key) { change(func() { delete(s.slices, key.Name) }) },
		Synced: func() { change(func() { s.isListed = true }) },
	}, s.config.Log)
}

// heardFrom has nothing to do: the Service lists every replica.
func (s *behindService) heardFrom(string) {}

func (s *behindService) callAll(ctx context.Context, c *call, _ bool) (members []member, missedNone bool) {
	ways, isListed := s.currentWays()
	outcomes := make([]member, len(ways))
	var calls sync.WaitGroup
	for i, w := range ways {
		calls.Go(func() {
			outcomes[i].name = cmp.Or(w.pod, w.address)
			outcomes[i].answer, outcomes[i].err = s.send(ctx, w, c)
		})
	}
	calls.Wait()
	for i, m := range outcomes {
		// One that is not ready gets no new connection, but may have old ones. So it counts if it answers.
		if m.err == nil || m.isOlderRelease() || ways[i].isServing {
			members = append(members, m)
		}
	}
	return members, isListed
}

// currentWays gives a way to each endpoint, in a fixed order, and keeps the connections that there are.
func (s *behindService) currentWays() (ways []*way, isListed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.ways
	s.ways = map[string]*way{}
	for _, slice := range s.slices {
		port := webhookPort(&slice)
		for _, endpoint := range slice.Endpoints {
			if port == "" || len(endpoint.Addresses) == 0 {
				continue
			}
			address := net.JoinHostPort(endpoint.Addresses[0], port)
			if s.ways[address] != nil {
				continue // An endpoint that moves is in two slices for a moment.
			}
			w := before[address]
			if w == nil {
				w = &way{address: address, port: port, line: newLine(s.config, "https://"+address)}
			}
			w.pod, w.isServing = endpoint.TargetRef.Name, endpoint.IsServing()
			s.ways[address] = w
			ways = append(ways, w)
		}
	}
	for address, w := range before {
		if s.ways[address] == nil {
			w.line.close()
		}
	}
	slices.SortFunc(ways, func(a, b *way) int { return cmp.Compare(a.address, b.address) })
	return ways, s.isListed
}

// webhookPort is the slice's only port, or else the one named https.
func webhookPort(slice *kube.EndpointSlice) string {
	for _, port := range slice.Ports {
		if len(slice.Ports) == 1 || port.Name == "https" {
			return strconv.Itoa(port.Port)
		}
	}
	return ""
}

// send tries first the way that last worked.
func (s *behindService) send(ctx context.Context, w *way, c *call) (heard answer, err error) {
	for range 2 {
		if w.isByProxy {
			heard, err = s.sendByProxy(ctx, w, c)
		} else {
			heard, err = w.line.send(ctx, c)
		}
		if w.pod == "" || isFromReplica(err) {
			break
		}
		w.isByProxy = !w.isByProxy
	}
	return heard, err
}

// isFromReplica reports whether an outcome is the replica's own answer.
func isFromReplica(err error) bool {
	return err == nil || kube.HasCode(err, http.StatusNotFound) || kube.HasCode(err, http.StatusForbidden)
}

func (s *behindService) sendByProxy(ctx context.Context, w *way, c *call) (heard answer, err error) {
	timeout, _ := c.limits()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	path := kube.Pods.Path(s.config.Service.Namespace, "https:"+w.pod+":"+w.port) + "/proxy" + Route
	err = s.proxy.Send(ctx, http.MethodPost, path, c, &heard)
	if kube.IsAbsent(err) || kube.IsUnauthorized(err) {
		return heard, errors.New(err.Error()) // This is the API server's own refusal, and must not pass for the replica's.
	}
	return heard, err
}
