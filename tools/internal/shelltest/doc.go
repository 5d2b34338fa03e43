// Package shelltest runs commands for tests, as a user's shell would. It needs the build tag e2e.
package shelltest
