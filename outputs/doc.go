// Package outputs has no code. Its folders own everything that is made from the combined messages.
//
// current is the table of current messages. output fills that table from Kafka, and runs each output as a cursor on it.
// messages, pages, search, fronts, recipes and snapshots are the outputs, and site is the frame that their pages share.
package outputs
