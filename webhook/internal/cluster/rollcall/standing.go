// Package rollcall lets the replicas compare what they have seen of the cluster.
//
// Every replica calls the roll, and tells the others how far its watches have come.
// One that is cut off from the API server can learn only in this way that the others are
// not, and it then leaves service. The leader uses the answers to know when every replica
// has a policy, and when every replica takes a new path.
package rollcall

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Route is the path of the roll call. It has no secret, since a password is in the body.
const Route = "/replica/v1"

const (
	// silence is two of the calls that every replica makes for the Lease.
	silence = 4 * time.Second
	// grace lets a replica catch up before it leaves service.
	grace = 4 * time.Second
)

// call is what one replica tells another.
type call struct {
	Passwords []string `json:"passwords"`
	Identity  string   `json:"identity"`
	// IsCurrent is set if the caller serves, and hears from the API server.
	IsCurrent bool           `json:"isCurrent"`
	Positions kube.Positions `json:"positions"`
	// WantsCounts asks for [Config.Counts] too.
	WantsCounts bool `json:"wantsCounts,omitempty"`
}

// answer is what it is told back.
type answer struct {
	Identity  string `json:"identity"`
	IsServing bool   `json:"isServing"`
	// HasNewestKey is set if it has the key of the caller's first password, and so takes that key's path.
	HasNewestKey bool            `json:"hasNewestKey"`
	Positions    kube.Positions  `json:"positions"`
	Counts       json.RawMessage `json:"counts,omitempty"`
}

// standing is what a replica has learnt of itself from the others' calls.
type standing struct {
	// behindSince is when a call first showed that it is behind, or zero.
	behindSince time.Time
	// goal is what it must reach to be no longer behind.
	goal kube.Positions
}

// IsBehind reports whether this replica must not serve, because another has seen more.
func (r *Roll) IsBehind() bool { return r.isBehind.Load() }

func (r *Roll) isServing() bool { return r.config.IsLoaded() && !r.IsBehind() }

func (r *Roll) isCutOff() bool { return time.Since(r.config.LastAnswer()) > silence }

// ServeHTTP answers another replica's call.
func (r *Roll) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var heard call
	if err := json.NewDecoder(request.Body).Decode(&heard); err != nil {
		http.Error(w, "malformed call", http.StatusBadRequest)
		return
	}
	// Only the newest key counts here, so that a rotation shuts out whoever has the last.
	own := r.config.Passwords()
	match := slices.IndexFunc(heard.Passwords, func(password string) bool {
		return len(own) > 0 && subtle.ConstantTimeCompare([]byte(password), []byte(own[0])) == 1
	})
	if match < 0 {
		http.Error(w, "this path is for Stile's replicas", http.StatusForbidden)
		return
	}
	if heard.Identity != r.config.Identity {
		r.finder.heardFrom(heard.Identity)
		r.remember(heard.Identity)
		r.compareWith(&heard)
	}
	var counts json.RawMessage
	if heard.WantsCounts {
		counts = r.config.Counts()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer{ // It fails only if nobody is left to tell.
		Identity: r.config.Identity, IsServing: r.isServing(), HasNewestKey: match == 0, Positions: r.config.Positions(), Counts: counts,
	})
}

// compareWith takes a replica out of service only on a call from one that is current. So when all are cut off, all stay.
func (r *Roll) compareWith(other *call) {
	r.checkCaughtUp()
	if !other.IsCurrent || !r.config.IsLoaded() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	lack := r.lackAgainst(other.Positions)
	switch {
	case lack == "":
		// The goal may be out of reach, as after etcd is restored from a backup.
		r.catchUp()
	case r.standing.behindSince.IsZero():
		r.standing = standing{time.Now(), other.Positions}
	case r.IsBehind():
		r.standing.goal = other.Positions
	case time.Since(r.standing.behindSince) >= grace:
		r.standing.goal = other.Positions
		r.isBehind.Store(true)
		r.config.Log.Warn("this replica leaves service, because it is behind another", "other", other.Identity, "cause", lack)
	}
}

// lackAgainst says how this replica is behind the positions, or gives "".
func (r *Roll) lackAgainst(positions kube.Positions) string {
	if r.isCutOff() {
		return "the API server does not answer it"
	}
	if resource := r.config.Positions().Misses(positions); resource != "" {
		return "it has missed a change of " + resource
	}
	return ""
}

func (r *Roll) checkCaughtUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lackAgainst(r.standing.goal) == "" {
		r.catchUp()
	}
}

func (r *Roll) catchUp() {
	r.standing = standing{}
	if r.isBehind.Swap(false) {
		r.config.Log.Info("this replica has caught up, and serves again")
	}
}
