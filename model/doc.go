// Package model holds the product's formats: the FTMSG envelope, events, documents and their names, declared
// dependencies, recipes and the combined message.
//
// Documents stay as the bytes they arrived in, so every digit and unknown member passes through.
package model
