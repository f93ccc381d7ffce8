package pages

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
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
			&cli.BoolFlag{Name: "json", Usage: "print every page as /api/pages gives it, one to a line"},
		},
		Action: preview,
	}
}

func preview(ctx context.Context, command *cli.Command) error {
	signal.Reset(os.Interrupt, syscall.SIGTERM) // There is nothing to finish, and standard input does not watch the context.
	if command.NArg() != 1 {
		return errors.New("render takes one file, which holds a document or a combined message")
	}
	message, err := readMessage(command.Args().First(), command.Root().Reader)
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
	frame, err := site.Frame{Name: command.String("siteName")}.WithLook(presentersDir)
	if err != nil {
		return err
	}
	r, err := newRenderer(presentersDir, schemasDir, frame)
	if err != nil {
		return err
	}
	pages, err := r.preview(ctx, story.Whole(message), command.Root().ErrWriter)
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

// preview prints the document's flaws. No other page is known, so none links here.
func (r *renderer) preview(ctx context.Context, s *story.Story, flaws io.Writer) ([]page, error) {
	if !s.IsPublic() {
		return nil, errors.New("the document has no page, since " + s.Hold.Reason)
	}
	if s.OffSite {
		return nil, errors.New(`the document has no page, since it is not on the channel "open"`)
	}
	made, err := r.render(ctx, s, nil)
	if err != nil {
		return nil, err
	} else if len(made.pages) == 0 {
		answer := strings.TrimSpace(fmt.Sprint(made.claims[0].status, " ", made.claims[0].location))
		return nil, fmt.Errorf("the document has no page: %s answers %s", s.Path, answer)
	}
	if len(made.flaws) > 0 {
		fmt.Fprintln(flaws, strings.Join(made.flaws, "; "))
	}
	for i := 0; i < len(made.pages) && err == nil; i++ {
		err = r.fillLists(&made.pages[i], func(listing) ([]listed, error) { return nil, nil })
	}
	return made.pages, err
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

func readMessage(path string, stdin io.Reader) (*model.Message, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stdin = file
	}
	record, err := io.ReadAll(io.LimitReader(stdin, model.MaxRecordBytes+1))
	if err != nil {
		return nil, err
	} else if len(record) > model.MaxRecordBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, model.MaxRecordBytes>>20)
	}
	message, err := messageOf(bytes.TrimPrefix(record, []byte("\uFEFF")))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is neither a document nor a combined message: %w", path, err)
	case message.Deleted:
		return nil, fmt.Errorf("%s is a delete, which has no page", path)
	case message.Content == nil:
		return nil, fmt.Errorf(`%s has no content; a message is at least {"uuid": "…", "content": {…}}`, path)
	}
	message.Version = max(message.Version, 1) // One that was written by hand needs none.
	return message, nil
}

// messageOf makes a message of a publisher's own document, also where that is inside an answer of the Content API.
func messageOf(record []byte) (*model.Message, error) {
	doc, err := model.ParseDocument(record)
	if err != nil || doc.Get("content") != nil || doc.Get("deleted") != nil {
		return model.ParseMessage(record)
	}
	if answer := rawjson.ObjectOf(doc.Get("response")).Get("content"); answer != nil {
		return messageOf(answer)
	}
	message := &model.Message{Content: doc}
	message.UUID, err = story.Identify(doc)
	message.Recipes, message.RecipeErrors = doc.Recipes(message.UUID)
	return message, err
}
