// Importer stands for a user's program: it answers the review on standard input by the policies in a file.
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/stile-policy/stile/engine"
)

func main() {
	text, err := os.ReadFile(os.Args[1])
	check(err)
	policies, diagnostics := engine.Load(os.Args[1], text)
	check(diagnostics.Err())
	review, err := io.ReadAll(os.Stdin)
	check(err)

	var request engine.Request
	check(request.ParseReview(review))
	var result engine.Result
	engine.NewSet(policies...).Validate(context.Background(), &request, engine.Options{}, &result)
	_, err = os.Stdout.Write(result.AppendReview(nil))
	check(err)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
