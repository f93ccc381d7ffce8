// Package model holds the product's formats and the rules that need no I/O: the FTMSG envelope, events, documents,
// freshness, dependency declarations, recipes and the combined message.
//
// Documents stay as the bytes they arrived in, so every digit and unknown member passes through.
// The package imports nothing else of this project.
package model
