package host

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type answer struct {
	data    engine.Data
	outcome Event
	fetched time.Time
	// secrets must be unchanged for the answer to be used again.
	secrets []secretVersion
}

func (a answer) size() int {
	const perSecret = 128
	return a.data.Size() + perSecret*len(a.secrets)
}

func errorAnswer(err error) answer {
	return setback(Errored, protocol.Answer{Error: clip.Message(err.Error())})
}

func failureAnswer(why string) answer {
	return setback(Failed, protocol.Answer{Failure: clip.Message(why)})
}

func setback(outcome Event, said protocol.Answer) answer {
	text, _ := json.Marshal(said) // Strings always encode, and parse.
	data, _ := engine.ParseData(text)
	return answer{data: data, outcome: outcome}
}

// parseAnswer is given why some Secrets with credentials were passed over.
func parseAnswer(text []byte, unread []error) answer {
	var said struct{ Failure, Error string }
	data, err := engine.ParseData(text)
	if err == nil {
		err = json.Unmarshal(text, &said)
	}
	switch {
	case err != nil:
		return failureAnswer("what the registry holds cannot be read: " + err.Error())
	case said.Error != "":
		return errorAnswer(errors.New(said.Error))
	case said.Failure != "" && unread != nil && refusal().MatchString(said.Failure):
		return refusedWithout(unread, said.Failure)
	case said.Failure != "":
		return failureAnswer(said.Failure)
	}
	return answer{data: data, outcome: Answered}
}

var refusal = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)denied|unauthorized|forbidden`) })

// refusedWithout blames an outage of the API server, and not the image, if that kept credentials from the registry.
func refusedWithout(unread []error, why string) answer {
	for _, err := range unread {
		why += "; " + err.Error()
	}
	if slices.ContainsFunc(unread, kube.IsTransient) {
		return errorAnswer(errors.New(why))
	}
	return failureAnswer(why)
}
