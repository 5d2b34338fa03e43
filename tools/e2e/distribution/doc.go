// Package distribution gets Stile in each way that a user can, from a git repository of the work tree, and
// uses it outside the checkout. It builds only for this machine's platform, and needs the build tag e2e.
package distribution
