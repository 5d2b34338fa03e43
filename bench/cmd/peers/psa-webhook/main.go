// Command psa-webhook serves k8s.io/pod-security-admission as a webhook.
package main

import (
	"log"

	"github.com/stile-policy/stile/bench/internal/drive/floor"
	"github.com/stile-policy/stile/bench/internal/suite/peers/psa"
)

func main() {
	judge, err := psa.New()
	if err != nil {
		log.Fatal(err)
	}
	floor.Main("psa-webhook", judge)
}
