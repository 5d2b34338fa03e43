package podsecurity

// procMountRestricted is the baseline check without its relaxation for user namespaces.
var procMountRestricted = check{
	id: "procMount_restricted", control: "/proc Mount Type", reason: "procMount",
	level: restricted, since: userNamespacesSince, overrides: &procMountBaseline,
	run: (*Checker).forbidUnmaskedProc,
}
