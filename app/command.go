package app

import (
	"context"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/server"
	"post-publication-combiner/internal/config"
)

// Command is the binary's root command, which serves. A flag overrides its environment variable.
func (s *Service) Command(others ...*cli.Command) *cli.Command {
	root := &cli.Command{
		Name: server.Name, Version: server.BuildInfo().Version, Commands: append(others, s.shadowCommand()),
		DisableSliceFlagSeparator: true,
		Usage:                     "combines publish events into one complete, current message for each document",
	}
	for _, setting := range s.Settings() {
		root.Flags = append(root.Flags, flag(setting))
	}
	root.Action = func(ctx context.Context, command *cli.Command) error {
		if command.Args().Present() {
			return cli.Exit("There is no command "+command.Args().First()+"; --help lists them.", 2)
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		limitMemory()
		if s.Run(ctx, flagsOr(command, config.Environment(os.Getenv)), os.Stdout) != nil {
			return cli.Exit("", 1) // It has been logged.
		}
		return nil
	}
	return root
}

// flagValue keeps a flag's values as text, so that flags and environment variables are parsed and validated in one place.
type flagValue struct {
	setting config.Setting
	values  []string
}

func (g *flagValue) Set(text string) error {
	if !g.setting.Value.List {
		g.values = nil
	}
	g.values = append(g.values, text)
	return nil
}

func (g *flagValue) String() string   { return strings.Join(g.values, ",") }
func (g *flagValue) Get() any         { return g.String() }
func (g *flagValue) IsBoolFlag() bool { return g.setting.Value.Switch }

func flag(setting config.Setting) cli.Flag {
	return &cli.GenericFlag{
		Name: setting.Flag, Usage: setting.Usage + " [$" + setting.Env + "]", Value: &flagValue{setting: setting},
		DefaultText: setting.Default, HideDefault: setting.Default == "", Local: true,
	}
}

func flagsOr(command *cli.Command, fallback config.Source) config.Source {
	return func(setting config.Setting) (string, bool) {
		if text := command.String(setting.Flag); command.IsSet(setting.Flag) && (text != "" || setting.Value.List) {
			return text, true
		}
		return fallback(setting)
	}
}
