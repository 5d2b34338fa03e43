// Package playground holds the engine as WASM, the page that runs it, and a local server for the page.
package playground
