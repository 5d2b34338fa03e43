// Package engine decides Kubernetes admission requests from Kyverno policies.
//
// All the work that depends only on a policy is done once, by [Compile]. A
// [Set] holds compiled policies and is immutable, so any number of goroutines
// can evaluate against it without a lock. A [Request] and a [Result] own the
// memory of one evaluation: reuse them, and an allowed request allocates
// nothing.
//
//	policies, diagnostics := engine.Load("policy.yaml", content)
//	set := engine.NewSet(policies...)
//
//	err := request.ParseReview(body)
//	set.Validate(ctx, &request, engine.Options{}, &result)
//	reply = result.AppendReview(reply[:0])
//
// The engine opens no file and no connection. What it needs from a cluster, it
// asks of a [Host].
package engine
