package compile

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/index"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// What a policy keeps for its structure is priced from its document, here. Expressions and whatever
// else can outgrow its text are charged where they are compiled. A test in engine/cel holds the sum to the live heap.
const (
	policyBytes = 512
	ruleBytes   = 256
	valueBytes  = 32
	objectBytes = 96
	// nodeBytes is added for each value in a pattern, and each anchor in a patch.
	nodeBytes   = 48
	numberBytes = 64
	// sharingBytes is for the weak reference by which a text in a pattern is shared.
	sharingBytes = 16
)

// section is the part of a policy that a value is in.
type section uint8

const (
	elsewhere section = iota
	inPattern
	// inPatternMetadata is where equal scalars are not shared.
	inPatternMetadata
)

// structure sums the price of a policy's values.
type structure struct {
	bytes int
	// scalars are those in patterns so far. Equal ones are compiled once.
	scalars map[string]bool
}

func (s *structure) add(v value.Value, in section) {
	s.bytes += valueBytes + len(v.Str())
	if v.Kind() == value.Object {
		s.bytes += objectBytes
	}
	if in != elsewhere {
		s.bytes += nodeBytes
	}
	if v.Kind() == value.Number && in != elsewhere {
		s.bytes += numberBytes
	}
	if text := v.Str(); v.Kind() == value.String && in != elsewhere {
		const longestShared = 256
		if !s.scalars[text] || in == inPatternMetadata || len(text) > longestShared || strings.ContainsAny(text, "{$") {
			s.bytes += cursor.OperandsSize(text) + sharingBytes
		}
		s.scalars[text] = true
	}
	for _, item := range v.Items() {
		s.add(item, in)
	}
	for _, member := range v.Members() {
		s.bytes += len(member.Key)
		inner := in
		switch {
		case in == inPattern && strings.Contains(member.Key, "metadata"):
			inner = inPatternMetadata
		case in == elsewhere && (member.Key == "pattern" || member.Key == "anyPattern"):
			inner = inPattern
		case in == elsewhere && strings.HasPrefix(member.Key, "+("):
			s.bytes += 2 * nodeBytes
		case in == elsewhere && strings.HasSuffix(member.Key, ")"):
			s.bytes += 2 * nodeBytes
			inner = inPattern // A patch's condition.
		}
		s.add(member.Value, inner)
	}
}

// memoryOf adds the policy's structure to what its parts were charged.
func memoryOf(root cursor.Node, p *program.Policy) cursor.Memory {
	s := structure{bytes: policyBytes + len(p.Rules)*ruleBytes + len(p.Outline), scalars: map[string]bool{}}
	for _, annotation := range p.Annotations.Members() {
		s.bytes += cursor.SizeOf(annotation.Value)
	}
	s.add(root.Value.Get("spec"), elsewhere)
	kept := root.Report().Kept
	kept.Bytes += s.bytes + index.Bytes(p)

	// Sharing saves memory, but not the time of compiling. With this floor, a bound on sizes is one on a host's start too.
	const workPerByte = 16
	floor := root.Report().Spent() / workPerByte
	for _, part := range kept.Parts {
		floor += part.Bytes
	}
	kept.Bytes = max(kept.Bytes, floor)
	return kept
}

// TriggerBytes is the charge for each kind that a policy matches: a host lists it for each operation and phase.
// A namespaced policy pays more, which bounds what a tenant can make a host list.
func TriggerBytes(p *program.Policy) int {
	if p.ID.Namespace != "" {
		return 4 << 10
	}
	return 128
}

// spendOnKinds charges for the kinds in match blocks.
func spendOnKinds(root cursor.Node, p *program.Policy) {
	for i := range p.Rules {
		if block := p.Rules[i].Match; block != nil {
			// Each mention of Pod stands for every custom controller too.
			kinds := len(block.Kinds()) * (1 + len(p.CustomControllersOf(&p.Rules[i])))
			root.Field("spec").Spend(kinds * TriggerBytes(p))
		}
	}
}
