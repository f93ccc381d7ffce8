// Package test has no code. Its folders hold the tests that span packages, such as the simulation and the fault test,
// and the parts that all tests share: testbed runs real replicas, and newsroom stands in for upstream.
package test
