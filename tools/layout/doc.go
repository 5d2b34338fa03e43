// Package layout has the tests that hold the folders and the layers of every module.
package layout
