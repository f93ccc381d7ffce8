package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/backup"
	"post-publication-combiner/internal/config"
)

// Database opens the service's database, for the commands that also work while no replica runs. Unless create is set,
// the database must exist already.
type Database func(settings config.Source, create bool, use func(*backup.Backups) error) error

func databaseCommand(name, usage string, run func(context.Context, client) error) *cli.Command {
	return calling(&cli.Command{Name: name, ArgsUsage: "FILE", Usage: usage, Flags: []cli.Flag{
		&cli.StringFlag{Name: "dataDir", Usage: "work on the database in this folder, and not through a replica",
			Sources: cli.EnvVars("DATA_DIR")},
		&cli.StringFlag{Name: "databaseURL", Usage: "work on this PostgreSQL, and not through a replica",
			Sources: cli.EnvVars("DATABASE_URL")},
	}}, run)
}

// throughReplica reports whether the command should call a replica, and not open the database itself. Flags outrank environment variables,
// and among either a database outranks a replica.
func (c client) throughReplica() bool {
	onCommandLine := func(flag, variable string) bool { return c.IsSet(flag) && c.String(flag) != os.Getenv(variable) }
	switch {
	case onCommandLine("dataDir", "DATA_DIR") || onCommandLine("databaseURL", "DATABASE_URL"):
		return false
	case onCommandLine("url", "COMBINER_URL"):
		return true
	}
	namesDatabase := c.String("dataDir") != "" || c.String("databaseURL") != ""
	return !namesDatabase && (c.IsSet("url") || c.IsSet("apiKey"))
}

func (c client) settings(setting config.Setting) (string, bool) {
	if setting.Flag == "dataDir" || setting.Flag == "databaseURL" {
		return c.String(setting.Flag), c.String(setting.Flag) != ""
	}
	return config.Environment(os.Getenv)(setting)
}

func backupCommand(database Database) *cli.Command {
	const usage = "write the database to a file, also while the service runs"
	return databaseCommand("backup", usage, func(ctx context.Context, c client) error {
		name := c.Args().First()
		if _, err := os.Stat(name + "-wal"); err == nil {
			return fmt.Errorf("%s is a SQLite database that is in use; choose another name", name)
		}
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder; name a file in it", name)
		}
		// The file appears only once it is whole.
		partial, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".partial-")
		if err != nil {
			return err
		}
		defer os.Remove(partial.Name())
		var size int64
		keep := func(from io.Reader) (err error) {
			size, err = io.Copy(partial, from)
			return err
		}
		if c.throughReplica() {
			err = c.stream(ctx, http.MethodPost, "/admin/backup", nil, keep)
		} else {
			err = database(c.settings, false, func(backups *backup.Backups) error {
				return backups.Write(ctx, func(file *os.File, _ int64) error { return keep(file) })
			})
		}
		if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
			return err
		}
		if err := os.Rename(partial.Name(), name); err != nil {
			return err
		}
		c.printf("Wrote %s, of %d bytes.\n", name, size)
		return nil
	})
}

func restoreCommand(database Database) *cli.Command {
	const usage = "replace the database with a backup, also while the service runs"
	return databaseCommand("restore", usage, func(ctx context.Context, c client) error {
		file, err := os.Open(c.Args().First())
		if err != nil {
			return err
		}
		defer file.Close()
		var restored backup.Restored
		if c.throughReplica() {
			err = c.stream(ctx, http.MethodPost, "/admin/restore", file, func(answer io.Reader) error {
				return json.UnmarshalRead(answer, &restored)
			})
		} else {
			err = database(c.settings, true, func(backups *backup.Backups) (err error) {
				restored, err = backups.Restore(ctx, file)
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		c.printf("Restored %d rows and %d files. The service catches up with what has happened since.\n", restored.Rows, restored.Files)
		return nil
	})
}
