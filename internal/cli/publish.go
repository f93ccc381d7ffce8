package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/content"
	"post-publication-combiner/internal/content/files"
	"post-publication-combiner/model"
)

func publishCommand() *cli.Command {
	return calling(&cli.Command{Name: "publish", ArgsUsage: "FILE|FOLDER|-", Usage: "store documents in the built-in content store"}, publish)
}

// publish prints a line for each document, and fails where a file of JSON could not be stored.
func publish(ctx context.Context, c client) error {
	bar := c.progressBar("Publishing, in KiB")
	defer bar.close()
	stored, failed := 0, 0
	publisher := files.Publisher{
		Input:    c.Root().Reader,
		Progress: func(done, total int64) { bar.show(int(done>>10), int(total>>10)) },
		Post: func(ctx context.Context, body io.Reader) (receipt content.Receipt, err error) {
			err = c.stream(ctx, http.MethodPost, "/admin/content", body, func(answer io.Reader) error { return json.UnmarshalRead(answer, &receipt) })
			return receipt, err
		},
		Stored: func(documents []content.Placed) {
			bar.clear()
			stored += len(documents)
			for _, document := range documents {
				c.printf("%s  %s\n", document.UUID, document.Where())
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
	if err := publisher.Publish(ctx, c.Args().First()); err != nil {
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
