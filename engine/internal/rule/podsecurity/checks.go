package podsecurity

// check is one check of the standards.
type check struct {
	id      string
	control string // the controlName that excludes it, if there is one
	reason  string // how a message names it
	// pluralReason, if set, is the reason when there is more than one offence.
	pluralReason string
	level        level
	since        version
	// overrides is the baseline check that this one takes the place of.
	overrides *check
	// sparesWindows and sparesUserNamespaces relax the check for such Pods.
	sparesWindows, sparesUserNamespaces bool
	run                                 func(*Checker)
}

// The versions from which the standards relax some checks.
const (
	windowsSince        version = 25
	userNamespacesSince version = 35
)

// checks is in the order of Kyverno's messages. A check comes after the one
// that it overrides.
var checks = [...]*check{
	&privilegeEscalation, &appArmor, &capabilitiesBaseline, &capabilitiesRestricted, &hostNamespaces,
	&hostPathVolumes, &hostPorts, &hostProbes, &privilegedContainers, &procMountBaseline, &procMountRestricted,
	&volumeTypes, &runAsNonRoot, &runAsUser, &seLinux, &seccompBaseline, &seccompRestricted, &sysctls, &hostProcess,
}

// allowList gives the version from which each value is allowed.
type allowList map[string]version

func (l allowList) has(text string, at version) bool {
	since, listed := l[text]
	return listed && since <= at
}
