package bridge

import (
	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

// The types of this file mirror web/src/protocol.ts, which documents them.

type pane string

const (
	panePolicies     pane = "policies"
	paneResources    pane = "resources"
	paneOldResources pane = "oldResources"
	paneExceptions   pane = "exceptions"
	paneLookups      pane = "lookups"
	paneExpression   pane = "expression"
	paneDocument     pane = "document"
)

// call has the fields of every call. encoding/json matches them whatever their case.
type call struct {
	Call string

	Policies, Resources, OldResources, Exceptions, Lookups string

	Operation       engine.Operation
	User            objects.User
	NamespaceLabels map[string]string
	Explain         bool
	Iterations      int

	Expression, Document string
}

type place struct {
	Pane   pane `json:"pane"`
	Line   int  `json:"line"`
	Column int  `json:"column"`
}

type diagnostic struct {
	Place      place  `json:"place"`
	Message    string `json:"message"`
	Suggestion string `json:"suggestion,omitempty"`
	Warning    bool   `json:"warning,omitempty"`
	Feature    string `json:"feature,omitempty"`
}

type violation struct {
	Path       string `json:"path"`
	Found      string `json:"found"`
	Expected   string `json:"expected"`
	InResource place  `json:"inResource"`
	InPolicy   place  `json:"inPolicy"`
}

type ruleResult struct {
	Policy        string          `json:"policy"`
	Rule          string          `json:"rule"`
	Type          engine.RuleType `json:"type"`
	Status        engine.Status   `json:"status"`
	Message       string          `json:"message"`
	Denies        bool            `json:"denies,omitempty"`
	Audit         bool            `json:"audit,omitempty"`
	Place         place           `json:"place"`
	Violations    []violation     `json:"violations,omitempty"`
	Generated     []string        `json:"generated,omitempty"`
	Target        string          `json:"target,omitempty"`
	PatchedTarget string          `json:"patchedTarget,omitempty"`
}

type outcome struct {
	APIVersion string           `json:"apiVersion"`
	Kind       string           `json:"kind"`
	Namespace  string           `json:"namespace"`
	Name       string           `json:"name"`
	Operation  engine.Operation `json:"operation"`
	Place      place            `json:"place"`
	Allowed    bool             `json:"allowed"`
	Rules      []ruleResult     `json:"rules"`
	Before     string           `json:"before"`
	After      string           `json:"after"`
	Patch      string           `json:"patch,omitempty"`
	Kubectl    string           `json:"kubectl"`
	Trace      []engine.Step    `json:"trace,omitempty"`
}
