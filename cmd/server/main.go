// Command server is Paddock's service: the API, the pages and the reconciler.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/lmittmann/tint"
	"golang.org/x/term"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/version"
)

type commandLine struct {
	LogLevel  slog.Level `default:"info" help:"debug, info, warn or error."`
	LogFormat string     `default:"auto" enum:"auto,text,json" help:"auto is text on a terminal and JSON elsewhere."`

	Serve   serveCommand   `cmd:"" default:"withargs" help:"Serve. This is the default."`
	Demo    demoCommand    `cmd:"" help:"Serve with example configs and a simulated Rancher."`
	Doctor  doctorCommand  `cmd:"" help:"Check a Rancher, its token and its roles, and print the fix for each miss."`
	Version versionCommand `cmd:"" help:"Print the version."`

	tokenCommands   `embed:""`
	storageCommands `embed:""`
}

var parserOptions = []kong.Option{kong.Description("Paddock, the front door to Rancher's machine configs."), kong.DefaultEnvars("PADDOCK")}

func main() {
	var line commandLine
	command := kong.Parse(&line, parserOptions...)
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Once the first signal has begun a shutdown, a second ends the process at once.
	context.AfterFunc(ctx, stop)
	command.BindTo(ctx, (*context.Context)(nil))
	command.FatalIfErrorf(command.Run(newLogger(line.LogFormat, line.LogLevel)))
}

func newLogger(format string, level slog.Level) *slog.Logger {
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	if format == "text" || format == "auto" && terminal {
		return slog.New(tint.NewTextHandler(os.Stderr, &tint.Options{Level: level, TimeFormat: time.TimeOnly, NoColor: !terminal || os.Getenv("NO_COLOR") != ""}))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

type serveCommand struct {
	app.Settings `embed:""`
}

func (c *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	server, err := app.Start(ctx, c.Settings, log)
	if err != nil {
		return err
	}
	if server.NewAdminToken != "" {
		// This goes to standard output, apart from the log.
		fmt.Printf("Admin token, shown only this once: %s\n", server.NewAdminToken)
	}
	log.Info("serving", "url", server.URL, "version", version.String())
	return server.Wait(ctx)
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println(version.String())
	return err
}
