package policyreport

// API is the API group of reports.
type API string

// The choices.
const (
	Auto        API = "auto"
	WGPolicy    API = "wgpolicyk8s.io"
	OpenReports API = "openreports.io"
)
