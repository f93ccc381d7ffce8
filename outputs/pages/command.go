package pages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/site"
)

// RenderCommand previews a message's pages, with no service running.
func RenderCommand() *cli.Command {
	return &cli.Command{
		Name: "render", Usage: "prints the page that a document or a combined message gives", ArgsUsage: "FILE (- for standard input)",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "presentersDir", Usage: output.PresentersUsage, Sources: cli.EnvVars("PRESENTERS_DIR")},
			&cli.StringFlag{Name: "schemasDir", Usage: "folder with frontend/<type>.json", Sources: cli.EnvVars("SCHEMAS_DIR")},
			&cli.StringFlag{Name: "siteName", Usage: "name in the masthead", Sources: cli.EnvVars("SITE_NAME")},
			&cli.StringFlag{Name: "part", Usage: "print the page of the part with this `SLUG`"},
			&cli.IntFlag{Name: "document", Usage: "print the page of the document with this `NUMBER`, from 1, where the file has several"},
			&cli.BoolFlag{Name: "json", Usage: "print every page as /api/pages gives it, one to a line"},
		},
		Action: preview,
	}
}

// preview runs the render command. It prints one page of the document in a file as HTML, or with --json all of the document's pages.
func preview(ctx context.Context, command *cli.Command) error {
	signal.Reset(os.Interrupt, syscall.SIGTERM) // There is nothing to finish, and standard input does not watch the context.
	if command.NArg() != 1 {
		return errors.New("render takes one file, which holds a document or a combined message")
	}
	message, err := readMessage(command.Args().First(), command.Root().Reader, command.Int("document"))
	if err != nil {
		return err
	}
	schemasDir := strings.TrimSpace(command.String("schemasDir"))
	if schemasDir != "" {
		if err := config.Folder(&schemasDir).Set(schemasDir); err != nil {
			return fmt.Errorf("SCHEMAS_DIR: %w", err)
		}
	}
	presentersDir := strings.TrimSpace(command.String("presentersDir"))
	frame, err := site.Frame{Name: command.String("siteName")}.WithTheme(presentersDir)
	if err != nil {
		return err
	}
	r, err := newRenderer(presentersDir, schemasDir, frame)
	if err != nil {
		return err
	}
	pages, err := r.printable(ctx, message, command.Root().ErrWriter)
	if err != nil {
		return err
	}
	if command.Bool("json") {
		return printJSON(command.Root().Writer, pages)
	}
	var slugs []string
	for _, p := range pages {
		slug, _ := within(p.BasePath, pages[0].BasePath)
		slugs = append(slugs, slug)
		if slug == strings.Trim(command.String("part"), "/ ") {
			document, err := p.document(r.frame)
			if err == nil {
				_, err = command.Root().Writer.Write(document)
			}
			return err
		}
	}
	return fmt.Errorf("the document has no part %q; its parts are %q", command.String("part"), slugs[1:])
}

// printable returns a message's pages, and prints their warnings and why they are not public yet. The pages list no incoming
// links, since no other page is known.
func (r *renderer) printable(ctx context.Context, message *model.Message, notes io.Writer) ([]page, error) {
	made, err := r.preview(ctx, story.Preview(message), nil, func(listing) ([]listed, error) { return nil, nil })
	if err != nil {
		return nil, err
	}
	if hold := story.Release(message.Content, time.Now()); hold.Reason != "" {
		fmt.Fprintln(notes, "Readers would not see this page yet, since", hold.Reason)
	}
	if err := story.CheckMarks(message.Content); err != nil {
		fmt.Fprintln(notes, model.OneLine("The content store would refuse the document: "+err.Error()))
	}
	if len(made.warnings) > 0 {
		fmt.Fprintln(notes, strings.Join(made.warnings, "; "))
	}
	return made.pages, nil
}

func printJSON(out io.Writer, pages []page) error {
	for _, p := range pages {
		line, err := p.encode()
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readMessage gives the message of the document with a number, or with 0 that of a file's only document.
func readMessage(path string, input io.Reader, number int) (*model.Message, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	reader := submission.NewReader(input)
	var message *model.Message
	for count := 0; ; count++ {
		sent, err := reader.Next()
		isUnambiguous := count == 1 || number != 0 // The file has one document, or --document has chosen among several.
		switch {
		case errors.Is(err, io.EOF) && message != nil && isUnambiguous:
			return message, nil
		case errors.Is(err, io.EOF) && count == 0:
			return nil, fmt.Errorf("%s has neither a document nor a combined message", path)
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s has %d documents; choose one with --document", path, count)
		case err != nil:
			return nil, fmt.Errorf("%s is neither a document nor a combined message: %w", path, err)
		case sent.Number != max(number, 1):
			continue
		case sent.IsDelete():
			return nil, fmt.Errorf("%s is a delete, which has no page", path)
		}
		message, err = sent.Message()
		if err != nil {
			return nil, fmt.Errorf("%s is no combined message: %w", path, err)
		}
	}
}
