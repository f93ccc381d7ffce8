package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/clients/content"
	"post-publication-combiner/clients/content/files"
	"post-publication-combiner/model"
)

func publishCommand() *cli.Command {
	command := &cli.Command{Name: "publish", ArgsUsage: "FILE|FOLDER|-...", Usage: "store documents in the built-in content store"}
	calling(command, publish).Action = func(ctx context.Context, command *cli.Command) error { // It takes any number of arguments.
		if !command.Args().Present() {
			return errors.New("publish takes files or folders, or - for standard input")
		}
		return publish(ctx, client{command, command.Root().Writer})
	}
	return command
}

// printPlaced gives a document one line, and a further line for each thing that its publisher should know.
func (c client) printPlaced(document content.Placed) {
	if document.Path == "" {
		c.printf("%s  %s\n", document.UUID, document.Status())
	} else {
		c.printf("%s  %s  %s\n", document.UUID, document.Path, document.Status())
	}
	for _, note := range document.Notes {
		c.printf("    Note: %s\n", note)
	}
	for _, waiting := range document.Waiting {
		if waiting.State == content.Scheduled {
			c.printf("    Still waiting: an edition that is %s, and then replaces the live one\n", waiting.Status())
		} else {
			c.printf("    Still waiting: a draft\n")
		}
	}
	for _, problem := range document.Problems {
		c.printf("    Problem: %s\n", problem)
	}
}

// publish prints a line for each stored document, and fails if a JSON file could not be stored.
func publish(ctx context.Context, c client) error {
	bar := c.progressBar("Publishing, in KiB")
	defer bar.close()
	stored, failed := 0, 0
	publisher := files.Publisher{
		Input:    c.Root().Reader,
		Progress: func(done, total int64) { bar.show(int(done>>10), int(total>>10)) },
		Post: func(ctx context.Context, body io.Reader) (receipt content.Receipt, err error) {
			read := func(answer io.Reader) error { return json.UnmarshalRead(answer, &receipt) }
			err = c.stream(ctx, http.MethodPost, "/admin/content", body, read)
			return receipt, err
		},
		Stored: func(documents []content.Placed) {
			bar.clear()
			stored += len(documents)
			for _, document := range documents {
				c.printPlaced(document)
			}
		},
		PassedOver: func(file string, why error) {
			bar.clear()
			if !errors.Is(why, files.ErrNotJSON) {
				failed++
			}
			fmt.Fprintln(c.Root().ErrWriter, model.OneLine(fmt.Sprintf("Passed over %s: %v", file, why)))
		},
	}
	if err := publisher.Publish(ctx, c.Args().Slice()...); err != nil {
		return err
	}
	if failed > 0 {
		return fmt.Errorf("documents stored: %d; files that could not be: %d", stored, failed)
	}
	if stored == 0 {
		return errors.New("there is no document to store")
	}
	return nil
}
