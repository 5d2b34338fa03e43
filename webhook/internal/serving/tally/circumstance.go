package tally

import (
	"strings"

	"github.com/stile-policy/stile/engine"
)

// Other stands for every value of a label that has found no room.
const Other = "(other)"

// circumstance is all that tells one rule's counts apart, in four bytes.
type circumstance struct {
	kind, operation uint8
	// outcome has the status in its low two bits, and the type of rule above them.
	outcome uint8
	flags   uint8
}

const (
	inBackground = 1 << iota
	isDryRun
	isEnforced
	isValidating
	isDenied
)

const otherKind, otherOperation = 0, 0

var (
	operations = [...]string{Other, "create", "update", "delete", "connect"}
	statuses   = [...]engine.Status{engine.StatusPass, engine.StatusFail, engine.StatusSkip, engine.StatusError}
	ruleTypes  = [...]engine.RuleType{engine.RuleValidate, engine.RuleMutate, engine.RuleGenerate, engine.RuleMutateExisting, engine.RuleCleanup}
)

const statusBits, statusMask = 2, 3

func (c circumstance) ruleType() uint8 { return c.outcome >> statusBits }

func writesObjects(t engine.RuleType) bool { return t != engine.RuleValidate && t != engine.RuleMutate }

func (t *Tally) circumstanceOf(request *engine.Request) (c circumstance) {
	if request == nil {
		return c
	}
	var buffer [maxKindBytes]byte
	c.kind = t.kinds.number(request.AppendKind(buffer[:0]))
	switch request.Operation() {
	case engine.Create:
		c.operation = 1
	case engine.Update:
		c.operation = 2
	case engine.Delete:
		c.operation = 3
	case engine.Connect:
		c.operation = 4
	}
	if request.IsDryRun() {
		c.flags = isDryRun
	}
	return c
}

// with adds a result. The numbers are places in statuses and ruleTypes, which a search would be slower to find.
func (c circumstance) with(brief *engine.Brief, l *line) circumstance {
	enforced := l.enforces
	switch brief.Status {
	case engine.StatusPass:
	case engine.StatusFail:
		c.outcome, enforced = 1, !brief.Audit // Only for a failure does the engine work out the overrides.
	case engine.StatusSkip:
		c.outcome = 2
	case engine.StatusError:
		c.outcome, enforced = 3, !brief.Audit
	}
	switch brief.Type {
	case engine.RuleValidate:
		if enforced {
			c.flags |= isEnforced
		}
	case engine.RuleMutate:
		c.outcome |= 1 << statusBits
	case engine.RuleGenerate:
		c.outcome |= 2 << statusBits
	case engine.RuleMutateExisting:
		c.outcome |= 3 << statusBits
	case engine.RuleCleanup:
		c.outcome |= 4 << statusBits
	}
	return c
}

// folded drops what a request chooses.
func (c circumstance) folded() circumstance {
	c.kind, c.operation, c.flags = otherKind, otherOperation, c.flags&^isDryRun
	return c
}

const maxKinds, maxKindBytes = 200, 64

// kinds numbers the kinds of object from 1, as they are first seen.
type kinds struct {
	numbers map[string]uint8
	names   []string
}

func (k *kinds) number(kind []byte) uint8 {
	number, isKnown := k.numbers[string(kind)]
	if isKnown || len(k.names) == maxKinds || len(kind) > maxKindBytes {
		return number
	}
	if k.numbers == nil {
		k.numbers = map[string]uint8{}
	}
	name := string(kind)
	k.names = append(k.names, strings.ToValidUTF8(name, "?"))
	k.numbers[name] = uint8(len(k.names))
	return uint8(len(k.names))
}

func (k *kinds) name(number uint8) string {
	if number == otherKind {
		return Other
	}
	return k.names[number-1]
}
