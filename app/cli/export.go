package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/urfave/cli/v3"
)

func exportCommand() *cli.Command {
	usage := "print every edition of the built-in content store's documents, as JSON lines that publish takes"
	return calling(&cli.Command{Name: "export", Usage: usage}, export)
}

func export(ctx context.Context, c client) error {
	return c.stream(ctx, http.MethodGet, "/admin/content?format=jsonl", nil, func(lines io.Reader) error {
		if _, err := io.Copy(c.out, lines); err != nil {
			return fmt.Errorf("the export is not complete: %w", err)
		}
		return nil
	})
}
