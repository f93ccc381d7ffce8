// Package operating tests what operators do, through the binary: its commands, and the service that they call.
package operating
